"""Fairwing, a coverage-guided fuzzer. Only the names in `__all__` are public."""

# The compiler wrapper and Python workers import this package, so it loads nothing until asked.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from fairwing.api import Result, fuzz
    from fairwing.errors import SetupError
    from fairwing.python.atheris.provider import FuzzedDataProvider
    from fairwing.python.pytest.marker import fuzz_test

__all__ = ["FuzzedDataProvider", "Result", "SetupError", "fuzz", "fuzz_test"]
_HOMES = ["python.atheris.provider", "api", "errors", "api", "python.pytest.marker"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'fairwing' has no attribute {name!r}")
    return getattr(__import__(f"fairwing.{_HOMES[__all__.index(name)]}", fromlist=[name]), name)
