"""`python -m flamefold`"""

import sys

from flamefold.cli import main

sys.exit(main())
