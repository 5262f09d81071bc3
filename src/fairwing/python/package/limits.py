"""Gives up on a call that may be slow or large only because it was asked to be.

`"x" * 10**12` is no bug, and waiting out each such call would take all of a run.
"""

import _signal  # type: ignore[import-not-found]
import builtins
import os
import resource
import socket
from collections.abc import Callable
from typing import Any

_SECONDS, _MORE_BYTES = 0.02, 64 << 20  # guesses
_AGAIN_SECONDS = 0.005  # a bare `except` may have swallowed the first


class TooCostly(BaseException):
    pass


def _give_up(*_: object, **__: object) -> None:
    raise TooCostly


def give_up_on_waits(has_network: bool) -> None:
    """For an answer that cannot come: a person's, or one to a datagram that confinement drops."""
    waits: list[tuple[object, str]] = [(builtins, "input")]
    if not has_network:
        waits += (socket.socket, "sendto"), (socket, "getaddrinfo"), (socket, "gethostbyname")
    for owner, name in waits:
        setattr(owner, name, _give_up)


def _mapped_bytes() -> int:
    descriptor = os.open("/proc/self/statm", os.O_RDONLY)
    try:
        return int(os.read(descriptor, 64).split()[0]) * resource.getpagesize()
    finally:
        os.close(descriptor)


def within_limits(
    call: Callable[[], Any], seconds: float = _SECONDS, more_bytes: int = _MORE_BYTES
) -> Any:
    """`seconds` are of the processor's time, which a busy machine does not stretch."""
    usual = resource.getrlimit(resource.RLIMIT_AS)
    handler = _signal.signal(_signal.SIGVTALRM, _give_up)
    if usual[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (_mapped_bytes() + more_bytes, usual[1]))
    try:
        try:
            _signal.setitimer(_signal.ITIMER_VIRTUAL, seconds, _AGAIN_SECONDS)
            return call()
        finally:
            _signal.setitimer(_signal.ITIMER_VIRTUAL, 0)
    except MemoryError:
        raise TooCostly from None
    finally:
        resource.setrlimit(resource.RLIMIT_AS, usual)
        _signal.signal(_signal.SIGVTALRM, handler or _signal.SIG_DFL)
