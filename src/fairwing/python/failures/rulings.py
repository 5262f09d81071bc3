"""What a harness has decided about an exception that it lets out."""

from types import CodeType
from typing import NamedTuple

_KEY = "__fairwing_ruling__"


class Ruling(NamedTuple):
    failure: BaseException  # itself, or the accident that it wraps
    doubt: str | None = None
    place: tuple[CodeType, int] | None = None  # the one line that names the finding


def rule(exception: BaseException, ruling: Ruling) -> None:
    vars(exception)[_KEY] = ruling


def take_ruling(exception: BaseException) -> Ruling | None:
    """It holds the exception, which would otherwise wait for the collector."""
    ruling: Ruling | None = vars(exception).pop(_KEY, None)
    return ruling
