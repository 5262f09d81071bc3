"""An exported test, or a printed `replay` line, fails just while its bug is there."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from types import SimpleNamespace

from support import (
    BIN,
    fairwing,
    findings,
    fuzz,
    fuzz_program,
    harness,
    needs_namespaces,
    run,
    seeds,
    write,
)

from fairwing.export.cases import Case, Suite
from fairwing.export.native import export_native
from fairwing.export.output import Output
from fairwing.model.replay_command import ReplayCommand
from fairwing.options import TargetOptions


def failing_tests(settings=""):
    """In a project that has these lines, and by their kinds and ids."""
    lines = "cmake_minimum_required(VERSION 3.20)", "project(mine C CXX)", settings
    write(CMakeLists_txt="\n".join([*lines, "enable_testing()", "add_subdirectory(exported)"]))
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "CC": "gcc", "CXX": "g++"}
    for command in ("cmake -G Ninja -B build", "cmake --build build", "ctest --test-dir build"):
        done = subprocess.run(command.split(), env=environment, capture_output=True, text=True)
        assert command.startswith("ctest") or not done.returncode, done.stdout + done.stderr
    assert "tests passed" in done.stdout
    return re.findall(r"^\t +\d+ - \S+\.(\w+) ", done.stdout, re.M)


def printed_replay(said):
    return shlex.split(re.search(r"replay +fairwing (.*)", said)[1])


def test_a_strict_project_runs_a_harness_with_its_arguments_and_all_checks():
    before = """
        static int is_armed;
        static void leave(int number) { puts("every input has passed"); _exit(0); }
        int LLVMFuzzerInitialize(int *argc, char ***argv) {
          is_armed = *argc == 3 && !strcmp((*argv)[2], "a b") && !access("rules.conf", R_OK);
          signal(SIGSEGV, leave);
          return 0;
        }"""
    body = """
        assert(!is_armed || *data != 'a');
        if (is_armed && *data == 'w') *(uint8_t *)data = 0;
        if (is_armed && *data == 's') *(volatile int *)(size * 8) = 0;"""
    write(h_c=harness(body, before), rules_conf="")
    recipe = {
        "files": [str(Path("h.c").resolve())],
        "folder": str(Path.cwd()),
        "cflags": ["-DNDEBUG"],
    }
    cases = [Case(SimpleNamespace(kind="crash", id=at, summary=""), [[at.encode()]], "") for at in "awsx"]  # fmt: skip
    options, output = TargetOptions(args=("-x", "a b")), Output(Path("exported"))
    export_native(Suite("h", ["h.c"], options, "", recipe, cases), output)
    output.write()
    strict = "add_compile_options(-std=c89 -pedantic-errors -Wall -Wextra -Wconversion -Werror)"
    assert failing_tests(strict) == ["crash_a", "crash_w", "crash_s"]


@needs_namespaces
def test_a_program_is_tested_among_its_files_and_leaves_none_behind(build):
    source = """
        #include <fcntl.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
          FILE *rules = fopen("rules.conf", "r");
          if (!rules || open("lock", O_CREAT | O_EXCL, 0600) < 0) return 1;
          if (getchar() == getc(rules)) abort();
          return 3;
        }"""
    write(rules_conf="A")
    fuzz_program(build(source), options=["--seeds", seeds(b"A"), "--writable=seeds"], runs=3, expect=1)  # fmt: skip
    fairwing("export", "out", "-o", "exported")
    assert len(failing_tests()) == 1 and not Path("lock").exists()
    write(rules_conf="B")
    assert not failing_tests()
    Path("rules.conf").unlink()  # it now gives up before its input, which proves nothing
    assert len(failing_tests()) == 1


def test_a_release_build_of_old_cxx_without_exceptions_and_a_replay_from_another_folder():
    Path("include").mkdir()
    Path("include/limit.h").write_text("#define LIMIT 2")
    write(
        parse_c='#include "limit.h"\nint is_long(unsigned long size) { return size > LIMIT; }',
        h_cc="""
        extern "C" int is_long(unsigned long);
        extern "C" int LLVMFuzzerTestOneInput(const char *data, unsigned long size) {
          auto check = [&] { if (is_long(size)) throw 1; };
          check();
          return 0;
        }""",
    )
    options = "parse.c", "--cflags=-I include", "--one-build", "--seeds", seeds(b"abc")
    said = fuzz("h.cc", *options, runs=3, expect=1).stdout
    fairwing("export", "out", "-o", "exported")
    settings = """set(CMAKE_BUILD_TYPE Release)\nset(CMAKE_CXX_STANDARD 98)
        set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)\nset(CMAKE_COMPILE_WARNING_AS_ERROR ON)
        add_compile_options(-fno-exceptions -fvisibility=hidden -Wall)"""
    assert len(failing_tests(settings)) == 1
    assert printed_replay(said)[-3:-1] == ["h.cc", "parse.c"]
    Path("include/limit.h").write_text("#define LIMIT 9")
    assert not failing_tests(settings)
    Path("parse.c").touch()
    assert "is older than parse.c" in fairwing("replay", "out/target/h", "out", expect=1).stderr  # fmt: skip
    os.chdir("seeds")
    fairwing(*printed_replay(fairwing("findings", "../out").stdout))


def test_the_line_of_another_build_names_that_build():
    words = ["fairwing", "replay", "--cflags=-DA", "--memory=1G", "/a.c", "/b.c"]
    command = ReplayCommand(words, {"/plain": ["again"]})
    assert command.for_build(Path("/plain")).words == ["again"]
    assert command.for_build(Path("/tsan")).words == ["fairwing", "replay", "--memory=1G", "/tsan"]


def test_a_strict_pytest_gives_a_test_the_hash_seed_and_the_folder_of_its_campaign():
    wanted = run("python", "-c", "print(hash('a'))", env={"PYTHONHASHSEED": "7"}).stdout.strip()
    source = f"""
        import os
        def f(data):
            try: return data and os.path.exists("m.py") and hash("a") == {wanted} and None.size
            except Exception as error: raise ValueError from error
        """
    ini = "[pytest]\nfilterwarnings = error\naddopts = -x --strict-markers --import-mode=importlib"
    write(m_py=source, pytest_ini=ini + " -p pytest_cov --cov=.")
    options = "--allow=ValueError", "--include=m", "--seeds", seeds(b"a")
    said = fuzz("m.py:f", *options, runs=3, expect=1, env={"PYTHONHASHSEED": "7"}).stdout
    env = {"PYTHONHASHSEED": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}  # fmt: skip
    assert findings()[0]["id"] in fairwing(*printed_replay(said), expect=1, env=env).stdout
    fairwing("export", "out", "-o", "exported")
    assert "AttributeError" in run("pytest", "../exported", cwd="seeds", env=env, expect=1).stdout
    write(m_py=source.replace("None.size", "int('x')"))
    run("pytest", "../exported", cwd="seeds", env=env)
