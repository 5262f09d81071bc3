"""Keeps the collector of cycles from what imports make, nearly all of which lasts."""

import gc

_USUAL, _WHILE_LOADING = gc.get_threshold()[0], 100_001  # allocations between two collections


def begin_loading() -> None:
    gc.set_threshold(_WHILE_LOADING)


def end_loading() -> None:
    gc.freeze()
    if gc.get_threshold()[0] == _WHILE_LOADING:  # or the target has chosen its own
        gc.set_threshold(_USUAL)
