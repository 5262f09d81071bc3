"""Starts pytest again with ASan's runtime loaded, once an extension module proves to need it."""

import contextlib
import json
import os
import sys

import pytest

from fairwing.errors import SetupError
from fairwing.python.worker.preloading import library_in

_EARLIER = "FAIRWING_BEFORE_PRELOADING"  # what the changed variables were
_is_preloaded = _EARLIER in os.environ


def notice(config: pytest.Config, failure: str) -> None:
    """Returns if that is not why an import failed, or if it cannot be mended."""
    is_own_process = config.invocation_params.args == tuple(sys.argv[1:])  # not xdist's worker
    if _is_preloaded or not is_own_process or not (library := library_in(failure)):
        return
    from fairwing.worker.process.start_up import preloading

    with contextlib.suppress(SetupError):
        changes = preloading(os.environ, library)
        # The interpreter itself leaves much behind.
        changes["ASAN_OPTIONS"] = f"leak_check_at_exit=0:{os.environ.get('ASAN_OPTIONS', '')}"
        changes[_EARLIER] = json.dumps({name: os.environ.get(name) for name in changes})
        if capture := config.pluginmanager.get_plugin("capturemanager"):
            capture.stop_global_capturing()
        print(f"\nfairwing: starting again with the sanitizer that {library} needs", flush=True)
        os.chdir(config.invocation_params.dir)
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | changes)


def settle() -> None:
    """The programs that this process starts are to have the user's own environment."""
    for name, value in json.loads(os.environ.pop(_EARLIER, "{}")).items():
        if value is None:
            del os.environ[name]
        else:
            os.environ[name] = value
