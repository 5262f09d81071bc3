"""Runs another of our main modules, once compiled code has somewhere to go.

The interpreter is started with -B, so that it writes nothing before then.
"""

import os
import runpy
import sys

from fairwing.python import bytecode
from fairwing.python.worker import collecting

if __name__ == "__main__":
    collecting.begin_loading()
    bytecode.redirect()
    sys.dont_write_bytecode = bool(os.environ.get("PYTHONDONTWRITEBYTECODE"))
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
