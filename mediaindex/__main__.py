import sys

from mediaindex.cli import main

sys.exit(main())
