"""`python -m flamefold`"""

import sys

from flamefold.cli import main

if __name__ == "__main__":  # Workers import this module too.
    sys.exit(main())
