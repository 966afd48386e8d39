import sys

from atomlab.cli import main

sys.exit(main())
