import sys

from gpuls.cli import main

sys.exit(main())
