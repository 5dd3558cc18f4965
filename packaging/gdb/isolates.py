"""Load this with gdb's `source`. It adds printers for handles and ports, and `info isolates`."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

from isolates_gdb import command, printers  # noqa: E402

command.register()
printers.register()
