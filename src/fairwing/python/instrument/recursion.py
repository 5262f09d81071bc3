"""Finds, by the names that they call, the functions of a module that may recurse."""

import ast
from collections.abc import Iterator


def _nodes_in(root: ast.AST) -> list[ast.AST]:
    """`ast.walk` imports a module, which may be the very one that is being compiled."""
    nodes = [root]
    for node in nodes:
        nodes += ast.iter_child_nodes(node)
    return nodes


def _callees(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[str]:
    for node in _nodes_in(function):
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("self" | "cls"), name)):
                yield name
            case ast.Call(ast.Attribute(ast.Name(), function.name)):  # as of a node's child
                yield from () if function.name.startswith("__") else [function.name]


def recursive_names(tree: ast.Module) -> set[str]:
    """At least one of each cycle."""
    calls: dict[str, dict[str, None]] = {}
    for node in _nodes_in(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            calls.setdefault(node.name, {}).update(dict.fromkeys(_callees(node)))
    found, path, done = set[str](), set[str](), set[str]()

    def visit(name: str) -> None:
        if name in path:
            found.add(name)
        elif name in calls and name not in done:
            path.add(name)
            for callee in calls[name]:
                visit(callee)
            path.remove(name)
            done.add(name)

    for name in calls:
        visit(name)
    return found
