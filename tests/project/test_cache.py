"""A project is built again from whatever has changed, however the build comes to read it."""

import os
import subprocess
from pathlib import Path

import pytest
from support import DEFAULT_COMPILER

from fairwing.compiler.build import build_harness
from fairwing.compiler.cache import BuildCache

MAIN = 'int printf(const char *, ...);\nint main(void) { printf("%d", VALUE); }\n'
LIBRARY = f"echo 'int value = @;' >l.c; {DEFAULT_COMPILER} -c l.c"
LINKED = "extern int value;\n#define VALUE value"
BYTE = r"""asm(".data\nvalue: .incbin \"byte\"\n.text"); extern char value;
#define VALUE (value - '0')"""


def built(flags):
    """What the program prints, and whether it was compiled."""
    said = []
    path = build_harness(
        ["m.c"], "m", flags.split(), "none", BuildCache(Path("cache")), said.append
    )
    return subprocess.run([path], capture_output=True, text=True).stdout, bool(said)


@pytest.mark.parametrize(
    ("head", "flags", "script"),
    [
        pytest.param(LINKED, "l.a", f"{LIBRARY}; rm -f l.a; ar rcTD l.a l.o", id="thin archive"),
        pytest.param(LINKED, "l.ld", f"{LIBRARY}; echo 'INPUT(l.o)' >l.ld", id="linker script"),
        pytest.param(BYTE, "", "printf @ >byte", id="incbin"),
        pytest.param("#include <v.h>", "-Id2 -Id1", "mkdir d@; echo '#define VALUE @' >d@/v.h", id="shadowing header"),
        pytest.param('#include "v.h"', "-fmodules -fmodules-cache-path=modules", """echo 'module v { header "v.h" }' >module.modulemap; echo 'enum { VALUE = @ };' >v.h; rm -rf modules""", id="module"),
        pytest.param("", "-include-pch v.pch", f"echo 'enum {{ VALUE = @ }};' >v.h; {DEFAULT_COMPILER} -O2 -x c-header v.h -o v.pch", id="precompiled header"),
    ],
)  # fmt: skip
def test_a_build_follows_what_it_reads(head, flags, script):
    Path("m.c").write_text(f"{head}\n{MAIN}")
    for value in "12":
        subprocess.run(script.replace("@", value), shell=True, check=True)
        assert built(flags)[0] == value


# A flag that changes the program, and nothing that the preprocessor shows.
PACKED = "#define VALUE (int)sizeof(struct { char a; short b; })"


def test_a_response_file_inside_another_is_read():
    Path("m.c").write_text(f"{PACKED}\n{MAIN}")
    Path("outer").write_text("@inner")
    for flag, size in (("", "4"), ("-fpack-struct=1", "3")):
        Path("inner").write_text(flag)
        assert built("@outer") == (size, True)
    os.utime("m.c", (0, 0))
    assert built("@outer") == ("3", False)


def test_a_compiler_that_changes_and_keeps_its_version_is_noticed(monkeypatch):
    Path("m.c").write_text(f"{PACKED}\n{MAIN}")
    Path("wrapper").write_text(f'#!/bin/sh\nexec {DEFAULT_COMPILER} $MORE "$@"\n')
    Path("wrapper").chmod(0o755)
    monkeypatch.setenv("FAIRWING_CC", str(Path("wrapper").resolve()))
    for flag, size in (("", "4"), ("-fpack-struct=1", "3")):
        monkeypatch.setenv("MORE", flag)
        assert built("") == (size, True)
