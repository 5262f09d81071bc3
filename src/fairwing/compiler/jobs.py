"""Asks clang's driver what a command line means, so that Fairwing never has to interpret one."""

import os
import re
import shlex
import subprocess
import sys

from fairwing.errors import SetupError

Job = list[str]

_ENGINE_SANITIZERS = ("fuzzer", "fuzzer-no-link")
_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_JOB = re.compile(rf"^(?: {_QUOTED})+$", re.MULTILINE | re.DOTALL)


def without_engine_flags(arguments: list[str]) -> list[str]:
    """Fairwing takes the place of libFuzzer and of clang's coverage, and emits native objects."""
    kept = []
    for argument in _expand_response_files(arguments):
        if argument.startswith("-fsanitize="):
            names = argument.removeprefix("-fsanitize=").split(",")
            if names := [name for name in names if name not in _ENGINE_SANITIZERS]:
                kept.append("-fsanitize=" + ",".join(names))
        elif not re.match(r"-fsanitize-coverage|-flto(=|$)|-fwhole-program-vtables", argument):
            kept.append(argument)
    return kept


def _expand_response_files(arguments: list[str]) -> list[str]:
    expanded = []
    for argument in arguments:
        try:
            if argument.startswith("@"):
                with open(argument[1:], errors="surrogateescape") as file:
                    text = file.read()
                # Other files stay as they are: they may exist to keep the command line short.
                if "-fsanitize" in text or "-flto" in text:
                    expanded += shlex.split(text)
                    continue
        except (OSError, ValueError):
            pass  # clang will say what is wrong with it
        expanded.append(argument)
    return expanded


def plan(compiler: str, arguments: list[str], scratch: str) -> tuple[list[Job], str]:
    """The commands that clang would run, and its warnings. No commands if it has an objection."""
    result = subprocess.run(
        [compiler, "-###", *arguments],
        env=os.environ | {"TMPDIR": scratch},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    text = os.fsdecode(result.stderr)
    if re.search(r"^gcc version", text, re.MULTILINE):
        raise SetupError(f"{compiler} is gcc, and Fairwing needs clang; name one in FAIRWING_CC")
    messages = _JOB.sub("", text).splitlines(keepends=True)
    if result.returncode or any("error: " in line for line in messages):
        return [], ""
    jobs = [
        [re.sub(r"\\(.)", r"\1", word) for word in re.findall(_QUOTED, match[0], re.DOTALL)]
        for match in _JOB.finditer(text)
    ]
    verbose = "-v" in arguments
    return jobs, "".join(
        line for line in messages if "warning: " in line or (verbose and line.strip())
    )


def run(job: Job, scratch: str) -> int:
    if sum(map(len, job)) > 100_000:  # well under the kernel's limit; clang and linkers read these
        path = os.path.join(scratch, "arguments")
        with open(path, "w", errors="surrogateescape") as file:
            file.write("\n".join('"' + re.sub(r'(["\\])', r"\\\1", word) + '"' for word in job[2:]))
        job = [*job[:2], "@" + path]
    sys.stderr.flush()
    try:
        return 1 if subprocess.run(job).returncode else 0
    except FileNotFoundError:
        raise SetupError(f"clang needs {job[0]}, which is not installed") from None
