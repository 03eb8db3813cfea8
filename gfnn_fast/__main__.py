import sys

from gfnn_fast.cli import main

sys.exit(main())
