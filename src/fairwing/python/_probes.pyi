"""runtime/python/."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, NoReturn

# Returns only when the campaign asks for the target to be torn down.
def serve(
    function: Callable[[Any], object],
    takes_text: bool,
    adds_differences: bool,
    header: bytes,
    judge_exception: Callable[[BaseException, TracebackType | None, bool], int],
    loose_ends: object,
    examples_of: Callable[[object], tuple[bytes, ...]],
    name_busy_library: Callable[[tuple[int, ...]], bytes],
    mutate_values: Callable[[bytes, int, tuple[Any, Any] | None], bytes | None] | None,
    mutator: Callable[..., bytes] | None,
    crossover: Callable[..., bytes] | None,
) -> None: ...
def mutate(data: bytes, max_size: int) -> bytes: ...

# The registry's table and how much of it is used; then the new totals.
def lock_table() -> tuple[memoryview, int]: ...
def unlock_table(table_bytes: int, edges: int, sites: int) -> None: ...

# The first edge, site and cell of Python code, and how many of each there is room for.
def slots() -> tuple[tuple[int, int, int], tuple[int, int, int]]: ...
def report_descriptor() -> int: ...
def is_replayer() -> bool: ...
def set_importing(is_importing: bool) -> None: ...
def count_skipped() -> None: ...

# Whether this worker, or one that it has replaced, has said so.
def renews_fixtures(from_now_on: bool) -> bool: ...

# Ends the worker with no failure. Another takes its place.
def start_again() -> NoReturn: ...

# Ends the worker, to be started again with ASan loaded. Returns if it has that already.
def ask_for_sanitizer(extension: bytes) -> None: ...
def edge(slot: int) -> object: ...
def operands(
    kind: int, first_site: int, site_count: int, operand_count: int, constants: tuple[Any, ...]
) -> tuple[object, ...]: ...
def add_table(
    container: object,
    keys: tuple[Any, ...],
    numbers: dict[Any, int],
    numbers_by_id: dict[int, int],
    first_slot: int,
    is_sequence: bool,
) -> None: ...
