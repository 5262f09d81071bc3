"""The main module of `replay --pdb`: runs inputs with no probes, and opens the first failure."""

import contextlib
import json
import pdb
import sys
from typing import Any, NoReturn

from fairwing.errors import SetupError
from fairwing.python.atheris import api as atheris
from fairwing.python.failures.allowing import failure_in
from fairwing.python.tracebacks import formatted
from fairwing.python.values.harness import Caller, CallRecorder, Retired, awaited
from fairwing.python.worker import loading
from fairwing.text import inert


def _debug(code: dict[str, Any], files: list[str]) -> int:
    """Returns the exit status."""
    failures: list[BaseException] = []

    def serve(harness: Caller, *_: object) -> NoReturn:
        for data in inputs:
            try:
                awaited(harness.replay(data, CallRecorder()))
            except BaseException as raised:
                if (error := failure_in(raised, code["allowed"] + code["skips"])) is not None:
                    failures.append(error)
                    print(inert(formatted(error, error.__traceback__)), end="")
                    pdb.post_mortem(error.__traceback__)
                    break
        raise Retired

    inputs = [_read(name) for name in files]  # before the target can change the folder
    atheris.serve = serve
    sys.modules["atheris"] = sys.modules["atheris_no_libfuzzer"] = atheris
    with contextlib.suppress(Retired):
        loading.load(code, serve)
    if not failures:
        print("nothing was raised, so there is nothing to open")
    return int(bool(failures))


def _read(name: str) -> bytes:
    with open(name, "rb") as file:
        return file.read()


if __name__ == "__main__":
    try:
        sys.exit(_debug(json.loads(sys.argv[1]), sys.argv[2:]))
    except SetupError as refusal:
        print(f"fairwing: {inert(str(refusal))}", file=sys.stderr)
        sys.exit(2)
