"""What has changed in the last period, and what is new: `monitor` and its result."""
