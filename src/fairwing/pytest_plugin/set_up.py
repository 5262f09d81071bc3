"""Finds what the project has pytest do around a test. A worker would do none of it.

Running without it is not safe: it may be what keeps the test away from real data.
"""

import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import pytest

import fairwing

WAIVER = "fuzz_without"  # the mark that names what a test does not need

# The other hooks collect or report, or come once the worker has gone.
_HOOKS = (
    "pytest_load_initial_conftests",
    "pytest_cmdline_main",
    "pytest_configure",
    "pytest_sessionstart",
    "pytest_runtestloop",
    "pytest_runtest_protocol",
    "pytest_runtest_setup",
    "pytest_runtest_call",
    "pytest_pyfunc_call",
    "pytest_runtest_teardown",
)
# Tearing down counts where it would come between two inputs.
_OF_MODULES = ("setup_module", "setUpModule")
_OF_FUNCTIONS = ("setup_function", "teardown_function")
_OF_CLASSES = ("setup_class", "setup_method", "teardown_method")
_OF_TEST_CASES = ("setUpClass", "setUp", "asyncSetUp", "tearDown", "asyncTearDown")
_ASKED_FOR_BY_PLUGINS = ("anyio_backend",)  # with a usefixtures mark, as the project would


class _Step(NamedTuple):
    kind: str
    name: str
    function: Any


def refusal(item: pytest.Function) -> str:
    """Why it must not run in a worker. Empty if it may."""
    project = _Project(item)
    waived = {name for mark in item.iter_markers(WAIVER) for name in mark.args}
    found = [*_fixtures(item, project), *_xunit(item), *_heir(item), *_hooks(item, project)]
    if not (steps := [step for step in found if step.name not in waived]):
        return ""
    names = ", ".join(dict.fromkeys(f'"{step.name}"' for step in steps))
    return "\n".join(
        [
            f"{item.originalname} was not run. It needs a worker process, which would skip:",
            *(f"  the {step.kind} {step.name}, {_place(step.function, item)}" for step in steps),
            "Move what the test needs into the test itself, or to the top level of its file or of "
            "conftest.py. Once it is safe without the above, mark it with",
            f"  @pytest.mark.{WAIVER}({names})",
        ]
    )


def plugin_modules(item: pytest.Function) -> list[ModuleType]:
    """The conftests and the project's plugins that apply to it, as pytest imported them."""
    return _Project(item).modules


def _file_of(thing: Any) -> Path | None:
    try:
        return Path(inspect.getfile(inspect.unwrap(thing)))
    except TypeError:  # such as a partial, or an instance that is callable
        inner = getattr(thing, "func", None if isinstance(thing, type) else type(thing))
        return None if inner is None else _file_of(inner)


def _place(function: Any, item: pytest.Function) -> str:
    if not (file := _file_of(function)):
        return "which is built in"
    code, root = getattr(inspect.unwrap(function), "__code__", None), item.config.rootpath
    shown = file.relative_to(root) if file.is_relative_to(root) else file
    return f"defined at {shown}:{code.co_firstlineno}" if code else f"defined in {shown}"


class _Project:
    """Tells the project's own code from pytest's and that of installed plugins."""

    def __init__(self, item: pytest.Function) -> None:
        manager, root = item.config.pluginmanager, item.config.rootpath
        self._test = item.path
        self._packages = [node.path for node in item.listchain() if type(node) is pytest.Package]
        self._tools = [Path(sysconfig.get_path("stdlib")), *map(Path, fairwing.__path__)]
        self._tools.append(Path(inspect.getfile(pytest.Function)).parent)
        # A plugin that is installed from a checkout elsewhere is not in site-packages.
        files = (_file_of(plugin) for plugin, _ in manager.list_plugin_distinfo())
        self._tools += [
            file.parent for file in files if file and not _overlap(file.parent, root, item.path)
        ]
        self.modules = [
            plugin
            for _, plugin in manager.list_name_plugin()
            if isinstance(plugin, ModuleType) and self.owns(plugin)
        ]

    def owns(self, thing: Any) -> bool:
        if not (file := _file_of(thing)):
            return False
        if file.name == "conftest.py":  # a test cannot count on that of another folder
            return file.parent in self._test.parents
        if file == self._test or any(map(file.is_relative_to, self._packages)):
            return True
        return f"-packages{os.sep}" not in str(file) and not any(
            map(file.is_relative_to, self._tools)
        )


def _overlap(folder: Path, root: Path, test: Path) -> bool:
    return folder.is_relative_to(root) or test.is_relative_to(folder)


def _fixtures(item: pytest.Function, project: _Project) -> Iterator[_Step]:
    asked = {name for mark in item.iter_markers("usefixtures") for name in mark.args}
    asked = asked.union(item.config.getini("usefixtures")).difference(_ASKED_FOR_BY_PLUGINS)
    # A library's fixture that the project imports is the project's choice too.
    holders = [*project.modules, item.module]
    for name, definition in item._request._fixture_defs.items():  # all that have been set up
        function = definition.func
        is_imported = any(_holds(module, function) for module in holders)
        if name in asked or is_imported or project.owns(function):
            yield _Step("fixture", name, function)


def _holds(module: ModuleType, function: Any) -> bool:
    return inspect.unwrap(function) is inspect.unwrap(
        vars(module).get(getattr(function, "__name__", ""), _holds)
    )


def _xunit(item: pytest.Function) -> Iterator[_Step]:
    owners: list[tuple[Any, tuple[str, ...]]] = [(item.module, _OF_MODULES)]
    for node in item.listchain():
        if isinstance(node, pytest.Class):
            owners.append((node.obj, _OF_CLASSES + _OF_TEST_CASES))
        elif isinstance(node, pytest.Package):
            owners += [(each, _OF_MODULES) for each in _imported_from(node.path / "__init__.py")]
    if not item.cls:
        owners.append((item.module, _OF_FUNCTIONS))
    for owner, names in owners:
        for name in names:
            function = getattr(owner, name, None)
            if callable(function) and not _is_unittests_own(function):
                yield _Step("method" if isinstance(owner, type) else "function", name, function)


def _heir(item: pytest.Function) -> Iterator[_Step]:
    """A worker makes an instance of the class that defines the method."""
    if item.cls and item.originalname not in vars(item.cls):
        yield _Step("subclass", item.cls.__name__, item.cls)


def _is_unittests_own(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith("unittest.")


def _imported_from(path: Path) -> list[ModuleType]:
    modules = (each for each in list(sys.modules.values()) if type(each) is ModuleType)
    return [module for module in modules if vars(module).get("__file__") == str(path)]


def _hooks(item: pytest.Function, project: _Project) -> Iterator[_Step]:
    for name in _HOOKS:
        for hook in getattr(item.config.hook, name).get_hookimpls():
            is_own = hook.plugin in project.modules or project.owns(hook.function)
            if is_own and not _only_declares_marks(hook.function):
                yield _Step("hook", name, hook.function)


def _only_declares_marks(function: Any) -> bool:
    """As most pytest_configure do. Any other effect needs another name, or code of its own."""
    code = getattr(function, "__code__", None)
    return (
        code is not None
        and set(code.co_names) <= {"addinivalue_line"}
        and not (code.co_freevars or any(map(inspect.iscode, code.co_consts)))
    )
