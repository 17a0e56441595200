"""`python -m tundish`."""

import sys

from tundish.cli.router import main

sys.exit(main())
