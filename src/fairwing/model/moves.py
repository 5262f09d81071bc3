"""Where another version of the user's code is."""

import os
from collections.abc import Sequence

Moves = Sequence[tuple[str, str]]  # each a file or folder of today's, and what takes its place


def moved(path: str, moves: Moves) -> str:
    """Itself if no move covers it. What is installed in a folder does not move with it."""
    real = os.path.realpath(path)
    for old, new in moves:
        if _is_in(real, old) and not _is_in(real, new) and "-packages/" not in real[len(old) :]:
            return new + real[len(old) :]
    return path


def _is_in(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
