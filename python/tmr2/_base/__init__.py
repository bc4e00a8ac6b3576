"""What every layer needs: errors, notes, arguments, progress and the stored format."""
