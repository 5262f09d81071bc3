"""Imports the user's code as its author would."""

import importlib.util
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

displaced: list[ModuleType | None] = []  # the target may take the name of a module that is running


def module_from(source: str, is_script: bool = False) -> ModuleType:
    """`source` is the absolute path of a file, or the name of a module."""
    if not (source.endswith(".py") and source.startswith("/")):
        return importlib.import_module(source)
    root, name = os.path.dirname(source), os.path.basename(source).removesuffix(".py")
    while not is_script and os.path.isfile(f"{root}/__init__.py") and root != "/":
        root, name = os.path.dirname(root), f"{os.path.basename(root)}.{name}"
    sys.path.insert(0, root)
    if root != os.path.dirname(source):  # in a package, where its relative imports work
        return importlib.import_module(name.removesuffix(".__init__"))
    name = "__main__" if is_script else name
    if not is_script and getattr(sys.modules.get(name), "__file__", None) == source:
        return sys.modules[name]
    loader = SourceFileLoader(name, source)
    spec = importlib.util.spec_from_file_location(name, source, loader=loader)
    assert spec
    displaced.append(sys.modules.get(name))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if is_script:  # as when it is run, so that such a child looks for it by its path
        module.__spec__ = None
    loader.exec_module(module)
    return module
