"""Real projects, built by their own build systems with only the compiler changed."""

import os
import shlex
import shutil
import time

from bench.checks.scratch import scratch_folder
from bench.programs import CLANG, locate, require, run
from bench.sources import prepare_source
from bench.tables import markdown
from bench.targets import Target
from bench.workspace import BenchError, Workspace
from fairwing.abi import site_format
from fairwing.compiler.driver.linking import section_names

# The Debian package, its build system, a library that it makes, and how to build and test it.
_PROJECTS = (
    (
        "libxml2",
        "autoconf, libtool",
        ".libs/libxml2.so",
        "autoreconf -fi;"  # Debian's patches change Makefile.am
        " ./configure --disable-static --without-python --without-http --without-ftp;"
        " make -j{jobs};"
        " make -j{jobs} testchar testdict testModule testdso.la;"
        " ./testchar; ./testdict; ./testModule",
    ),
    (
        "libjpeg-turbo",
        "CMake",
        "out/libjpeg.so",
        "cmake -B out -DENABLE_STATIC=OFF -DCMAKE_POLICY_VERSION_MINIMUM=3.5;"  # for CMake 4
        " cmake --build out -j {jobs};"
        " ctest --test-dir out -j {jobs} --no-tests=error -E tjunittest|tjbench",
    ),
    (
        "fribidi",
        "Meson",
        "out/lib/libfribidi.so",
        "meson setup out -Ddocs=false; meson compile -C out; meson test -C out",
    ),
)


def projects(work: Workspace) -> str:
    """Each builds with CC=fairwing-cc, has probes in its library, and passes its quick tests."""
    require(["cmake", "meson", "fairwing-cc"])
    compilers = {"CC": str(locate("fairwing-cc")), "CXX": str(locate("fairwing-c++"))}
    rows = []
    for package, system, library, script in _PROJECTS:
        source = prepare_source(work, Target(f"project-{package}", package, "", ""))
        with scratch_folder(work, "projects") as folder:
            tree, began = shutil.copytree(source, folder / "tree", symlinks=True), time.monotonic()
            for step in script.format(jobs=len(os.sched_getaffinity(0))).split(";"):
                run(shlex.split(step), cwd=tree, env=compilers | {"FAIRWING_CC": CLANG})
            if site_format.SECTION.encode() not in section_names(str(tree / library)):
                raise BenchError(f"{package} was built without probes.")
        rows.append([package, system, "passes", f"{time.monotonic() - began:.0f}"])
    return markdown(["Package", "built by", "tests", "seconds"], rows)
