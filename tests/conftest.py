import gc
import os
from pathlib import Path

import aarch64
import pytest
from hypothesis import HealthCheck, settings
from support import DEFAULT_COMPILER, ROOT, run

os.environ["FAIRWING_CC"] = DEFAULT_COMPILER
os.environ["FAIRWING_TRACEBACK"] = "1"
os.environ.pop("FAIRWING_CXX", None)
IS_EMULATED = "FAIRWING_TEST_AARCH64" in os.environ
if IS_EMULATED:
    aarch64.emulate()
# Instrumented Python code is cached there, and not in the home of whoever runs the tests.
os.environ["XDG_CACHE_HOME"] = str(ROOT / ".pytest_cache" / "home")
# Few machines have libc's debug information, and reading it takes longer than most tests do.
os.environ["LLVM_SYMBOLIZER_OPTS"] = f"--debug-file-directory={os.devnull}"
gc.set_threshold(100_000)  # nearly all that the tests make lasts

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    if "build" in item.fixturenames:
        item.add_marker("builds")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Hypothesis takes seconds to make its tables of Unicode, so they alone are shared.
    tables, storage = tmp_path.with_name("unicode"), Path(f"{tmp_path}-hypothesis")
    tables.mkdir(exist_ok=True)
    storage.mkdir()
    (storage / "unicode_data").symlink_to(tables)
    monkeypatch.setenv("HYPOTHESIS_STORAGE_DIRECTORY", str(storage))


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles C source text into a harness, once for each source and set of flags."""
    built, command = {}, ["fairwing-cc"]
    if IS_EMULATED:
        command = aarch64.compiler(aarch64.build_runtime(tmp_path_factory.mktemp("runtime")))

    def build(source, *flags, compiler=DEFAULT_COMPILER, without=""):
        key = source, flags, compiler, without
        if key not in built:
            folder = tmp_path_factory.mktemp("build")
            (folder / "harness.c").write_text(source)
            arguments = ["-O1", "-g", *flags, folder / "harness.c", "-o", folder / "harness"]
            env = {"FAIRWING_CC": compiler, "FAIRWING_WITHOUT": without}
            run(*command, *arguments, env=env)
            built[key] = folder / "harness"
        return built[key]

    return build
