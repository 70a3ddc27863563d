import sys

from fasttree.cli import main

sys.exit(main())
