"""Finds and runs the code that shows how a package is used: its doctests, manual and tests."""

import contextlib
import functools
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairwing.python.package.learning import outside
from fairwing.python.package.limits import within_limits
from fairwing.python.package.surface import Surface
from fairwing.source.packages import is_test_module

_MOST_FILES, _MOST_DEPTH = 500, 4
_LIMITS = 0.5, 1 << 30  # for one example or test: seconds of the processor's time, and bytes
_CODE_BLOCK = re.compile(r"^```py(?:thon3?)?\n(.*?)^```", re.MULTILINE | re.DOTALL)
# After a dot or a backtick, before a bracket, or as Sphinx and MkDocs take in a class or a module.
_AS_CODE = re.compile(r"[.`](\w+)|(\w+)\(|(?:automodule::|autoclass::|:::) +(?=([\w.]+))")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", ".git")


def _projects(surface: Surface) -> list[Path]:
    """The folders that may have its tests. An installed package's are where the user is."""
    home = Path(surface.home)
    parent = home.parent.parent if home.parent.name in ("src", "lib") else home.parent
    if "-packages" not in parent.name and not home.is_relative_to(Path(os.__file__).parent):
        return [parent]
    return [Path.cwd()] if any(map(os.path.exists, _PROJECT_FILES)) else []


def _files_under(
    folder: Path, is_in_tests: bool, goes_down: bool, depth: int = 0
) -> Iterator[Path]:
    with contextlib.suppress(OSError):
        for path in sorted(folder.iterdir()):
            is_test = is_in_tests or is_test_module(path.stem)
            if path.is_dir() and (is_test or goes_down) and depth < _MOST_DEPTH:
                yield from _files_under(path, is_test, goes_down, depth + 1)
            elif is_test and path.suffix == ".py":
                yield path


def test_files(surface: Surface, word: str) -> list[Path]:
    """Those that have the word, with any conftest."""
    found = [at for each in _projects(surface) for at in _files_under(each, False, False)]
    found += _files_under(Path(surface.home), False, True)
    pattern = re.compile(rb"\b%s\b|^from \.|register_type_strategy" % word.encode(), re.MULTILINE)
    return [at for at in found[:_MOST_FILES] if pattern.search(_read(at))]


def manuals(surface: Surface) -> list[Path]:
    patterns = ("README*", "doc*/*.md", "doc*/*.rst")
    found = (at for each in _projects(surface) for name in patterns for at in each.glob(name))
    return sorted(at for at in found if surface.top.encode() in _read(at))[:_MOST_FILES]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _documents(surface: Surface, manual_files: list[Path]) -> dict[str, dict[str, Any]]:
    """The manuals and the docstrings, each with the names that its examples may use."""
    texts = {_read(path).decode(errors="replace"): dict[str, Any]() for path in manual_files}
    for module in surface.loaded_modules():
        things = [module, *filter(surface.owns, vars(module).values())]
        things += [at for each in things if isinstance(each, type) for at in vars(each).values()]
        docs = (getattr(each, "__doc__", None) for each in things)
        texts |= {doc: vars(module) for doc in docs if isinstance(doc, str)}
    return texts


def documented(surface: Surface, manual_files: list[Path]) -> list[str]:
    """The members whose name, class or module stands as code in a manual or a doctest."""
    documents = _documents(surface, manual_files)
    texts = (at for at, is_docstring in documents.items() if not is_docstring or ">>>" in at)
    named = {word for at in texts for words in _AS_CODE.findall(at) for word in words}
    return [
        each.name
        for each in surface.members
        if (thing := each.owner or each.function)
        and {getattr(thing, "__name__", None), getattr(thing, "__module__", None)} & named
    ]


def run_doctests(surface: Surface, manual_files: list[Path]) -> None:
    """What they print is of no interest. Each may use what the package exports."""
    import doctest

    outside.forbid(may_change_files=False)
    exported = {surface.top: sys.modules[surface.top]} | vars(surface.root)
    for text, names in _documents(surface, manual_files).items():
        sources = [each for each in _CODE_BLOCK.findall(text) if ">>>" not in each]
        with contextlib.suppress(ValueError):  # its indentation is off
            sources += (each.source for each in doctest.DocTestParser().get_examples(text))
        scope = exported | names
        for source in sources:
            with contextlib.suppress(BaseException):
                within_limits(lambda: exec(source, scope), *_LIMITS)  # noqa: B023


def run_tests(files: list[Path]) -> None:
    """With pytest if it is installed, and with none of the project's options for it."""
    os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS="")
    outside.forbid(may_change_files=True)
    files = [each for each in files if each.stem not in ("conftest", "__init__")]
    try:
        import pytest
    except ImportError:
        return _run_without_pytest(files)

    class Plugin:
        def pytest_collection_modifyitems(self, items: list[Any]) -> None:
            """Each test gets a first case before any has a second, as the time may run out."""
            counts: dict[str, int] = {}
            turns = {}
            for item in items:
                item.runtest = functools.partial(within_limits, item.runtest, *_LIMITS)
                name = item.nodeid.partition("[")[0]
                turns[item] = counts[name] = counts.get(name, 0) + 1
            plain = (at for at in items if not hasattr(getattr(at, "obj", None), "hypothesis"))
            items[:] = sorted(plain, key=lambda item: turns[item].bit_length() // 2)

    options = ["--assert=plain", "--tb=no", "--continue-on-collection-errors", "--capture=no"]
    options += ["-p", "no:cacheprovider", "-o", "addopts=", "-o", "filterwarnings="]
    with tempfile.TemporaryDirectory() as folder:
        options.append(f"--basetemp={folder}/tests")
        pytest.main([*options, "-o", "required_plugins=", *map(str, files)], [Plugin()])


def _run_without_pytest(files: list[Path]) -> None:
    import runpy
    import unittest

    for path in files:
        sys.path += [str(path.parent), str(path.parent.parent)]
        with contextlib.suppress(BaseException):
            for name, value in runpy.run_path(str(path)).items():
                with contextlib.suppress(BaseException):
                    if isinstance(value, type) and issubclass(value, unittest.TestCase):
                        unittest.TestLoader().loadTestsFromTestCase(value).run(
                            unittest.TestResult()
                        )
                    elif name.startswith("test"):
                        value()
