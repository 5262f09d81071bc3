"""Builds with gcc, which has only its own coverage hooks."""

import os
import re
import shlex

from fairwing.compiler.driver import jobs, linking
from fairwing.compiler.driver.arguments import MACROS, WHOLE_STACKS
from fairwing.compiler.driver.support import Compiler, support_object
from fairwing.compiler.probes.selection import Selection

_HOOKS = ["-fsanitize-coverage=trace-pc,trace-cmp"]
_HOOKS += [f"-fno-builtin-{name}" for name in linking.COMPARING_FUNCTIONS.split()]
_STACKS = ["-g1", WHOLE_STACKS, "-fno-crossjumping", "-fno-tree-tail-merge"]  # each call its line
_SOURCE = re.compile(r"[^-].*\.(c|cc|cpp|cxx|c\+\+|C)")


def build(
    compiler: str,
    arguments: list[str],
    listing: str,
    selection: Selection,
    libraries: list[str],
    scratch: str,
) -> int:
    """`listing` is what gcc prints for -###."""
    sources = list(filter(_SOURCE.fullmatch, arguments))
    is_wanted = not sources or any(map(selection.wants_file, sources))
    compiles = re.search(r"^ \S*/cc1(plus)? ", listing, re.MULTILINE)
    ours = [*MACROS, *_STACKS, *(_HOOKS if is_wanted else [])] if compiles else []
    linker = re.search(r"^ \S*/collect2 .*", listing, re.MULTILINE)
    link = shlex.split(linker[0]) if linker else []
    if not link or {"-r", "--version"} & set(link):
        return jobs.run([compiler, *ours, *arguments], scratch)

    executable = "-shared" not in link and "-lc" in link
    support = support_object(
        Compiler([compiler], listing), scratch, probes=False, executable=executable, wraps=True
    )
    if not support:
        return 1
    # In files, so that a build system that reads the output of -v does not learn of them.
    first, last = (os.path.join(scratch, f"{each}-link-arguments") for each in ("first", "last"))
    jobs.write_response_file(
        last, [*linking.WRAPS, *libraries, support, *(linking.runtime() if executable else [])]
    )
    jobs.write_response_file(first, linking.preamble() if executable else [])
    words = [f"--for-linker=@{first}", *arguments, f"--for-linker=@{last}"]
    status = jobs.run([compiler, *ours, *words], scratch)
    if not status:
        linking.note(link[link.index("-o") + 1] if "-o" in link else "a.out")
    return status
