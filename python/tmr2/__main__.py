"""Run the command line as ``python -m tmr2``."""

import sys

from tmr2._cli import main

if __name__ == "__main__":
    sys.exit(main())
