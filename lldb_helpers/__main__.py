import sys

from lldb_helpers.cli.main import main

sys.exit(main())
