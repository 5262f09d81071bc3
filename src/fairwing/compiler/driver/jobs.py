"""Asks clang's driver what a command line means, so that Fairwing never has to interpret one."""

import os
import re
import subprocess
import sys

from fairwing.errors import SetupError

Job = list[str]

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_JOB = re.compile(rf"^(?: {_QUOTED})+$", re.MULTILINE | re.DOTALL)


def listing_of(compiler: str, arguments: list[str], scratch: str) -> tuple[str, bool]:
    """What the compiler prints for -###, and whether it has an objection."""
    result = subprocess.run(
        [compiler, "-###", *arguments],
        env=os.environ | {"TMPDIR": scratch, "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    text = os.fsdecode(result.stderr)
    return text, bool(result.returncode) or "error: " in _JOB.sub("", text)


def is_gcc(listing: str) -> bool:
    return bool(re.search(r"^COLLECT_GCC=", listing, re.MULTILINE))


def parse(listing: str, verbose: bool) -> tuple[list[Job], str]:
    """The commands that clang would run, and what else it would have printed."""
    jobs = [
        [re.sub(r"\\(.)", r"\1", word) for word in re.findall(_QUOTED, match[0], re.DOTALL)]
        for match in _JOB.finditer(listing)
    ]
    messages = _JOB.sub("", listing).splitlines(keepends=True)
    return jobs, "".join(
        line for line in messages if "warning: " in line or (verbose and line.strip())
    )


def show(job: Job) -> None:
    """As clang -v does. libtool and CMake learn the default libraries from it."""
    words = (_quoted(word) if re.search(r'[ "\\$]', word) else word for word in job[1:])
    print("", _quoted(job[0]), *words, file=sys.stderr)


def _quoted(word: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


def write_response_file(path: str, words: list[str]) -> None:
    with open(path, "w", errors="surrogateescape") as file:
        file.write("\n".join(map(_quoted, words)))


def run(job: Job, scratch: str) -> int:
    if sum(map(len, job)) > 100_000:  # well under the kernel's limit; clang and linkers read these
        path = os.path.join(scratch, "arguments")
        write_response_file(path, job[2:])
        job = [*job[:2], "@" + path]
    sys.stderr.flush()
    try:
        return 1 if subprocess.run(job).returncode else 0
    except FileNotFoundError:
        raise SetupError(f"the compiler needs {job[0]}, which is not installed") from None
