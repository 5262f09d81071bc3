"""Tells a Python project's product from its tests and its tooling, by their names."""

import re

_TESTS = re.compile(r"tests?|testing|conftest|tests?_.*|.*_tests?")
_TOOLING = re.compile(
    r"setup|noxfile|fabfile|manage|docs?|examples?|scripts?|bench(marks?)?|build|dist|migrations"
    r"|vendor(ed)?|third_party|fuzz(_.*|ers?|ing)?|.*_fuzz(er)?"
)


def is_test_module(name: str) -> bool:
    return bool(_TESTS.fullmatch(name))


def is_product_module(name: str) -> bool:
    """Whether callers may import it. `name` has no dots and no suffix."""
    is_private = name.startswith("_") or not name.isidentifier()
    return not (is_private or is_test_module(name) or _TOOLING.fullmatch(name))
