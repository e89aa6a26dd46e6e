import sys

from mglasso.cli import main

sys.exit(main())
