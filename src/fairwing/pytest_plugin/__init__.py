"""What pytest loads. Any pytest in the environment does, so one that is too old must still work."""

import sys

import pytest

_OLDEST_PYTEST = 7

if int(pytest.__version__.partition(".")[0]) >= _OLDEST_PYTEST:
    pytest_plugins = ["fairwing.pytest_plugin.options"]
else:

    def pytest_addoption() -> None:
        """The one hook that comes before an unknown --fuzz is refused."""
        print(
            f"fairwing: pytest {pytest.__version__} is too old to fuzz or to replay saved inputs. "
            f"Run pip install 'pytest>={_OLDEST_PYTEST}', or give -p no:fairwing to go without.",
            file=sys.stderr,
        )
