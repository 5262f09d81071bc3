"""How often each mutation is drawn, and how many are stacked."""

import itertools
from collections.abc import Mapping

from fairwing.protocol import C
from fairwing.search.knobs import knob

# Weights for inputs that are text, for those that are not, and for a climb.
_WEIGHTS = {
    C.FW_FLIP_BIT: (2, 8, 10),
    C.FW_RANDOM_BYTE: (3, 10, 16),
    C.FW_INTERESTING_INTEGER: (1, 10, 0),
    C.FW_ADD_INTEGER: (2, 10, 8),
    C.FW_DELETE_BLOCK: (4, 4, 0),
    C.FW_CLONE_BLOCK: (4, 3, 0),
    C.FW_COPY_BLOCK: (1, 3, 0),
    C.FW_INSERT_RUN: (1, 2, 0.5),
    C.FW_FILL_BLOCK: (0.5, 2, 0),
    C.FW_INSERT_BYTE: (2, 3, 2),
    C.FW_INSERT_PRINTABLE: (10, 1, 0),
    C.FW_WRITE_PRINTABLE: (5, 1, 2),
    C.FW_INSERT_TOKEN: (4, 2, 0),
    C.FW_WRITE_TOKEN: (2, 2, 0),
    C.FW_INSERT_WORD: (8, 0.5, 0),
    C.FW_REPLACE_WORD: (8, 0.5, 0),
    C.FW_DELETE_WORDS: (3, 0.5, 0),
    C.FW_CHANGE_NUMBER: (2, 0.5, 0.5),
    C.FW_INSERT_SLICE: (6, 4, 0),
    C.FW_WRITE_SLICE: (2, 6, 0),
    C.FW_INSERT_PHRASE: (8, 1, 0),
    C.FW_REPLACE_PHRASE: (8, 1, 0),
    C.FW_SPLICE: (4, 3, 0),
    C.FW_REPLACE_OPERAND: (8, 12, 0),
}
_TEXT_BYTES = bytes(range(32, 127)) + b"\t\n\r"
_SAMPLE_BYTES = 256


def choices(weights: Mapping[int, float]) -> bytes:
    """A table in which each key fills its share of the places."""
    total = sum(weights.values())
    ends = [round(C.FW_CHOICES * sum_ / total) for sum_ in itertools.accumulate(weights.values())]
    spans = zip(weights, [0, *ends], ends, strict=False)
    return b"".join(bytes([key]) * (end - start) for key, start, end in spans)


TEXT, BINARY, CLIMB = (
    choices({mutation: weights[column] for mutation, weights in _WEIGHTS.items()})
    for column in range(3)
)
# Shallow stacks: each further mutation is another chance to break what made the parent special.
DEPTHS = choices({1: knob("D1", 4), 2: knob("D2", 4), 4: knob("D4", 2), 8: knob("D8", 0.5)})
CLIMB_DEPTHS = choices({1: 3, 2: 1})


def choices_for(data: bytes) -> bytes:
    sample = data[:_SAMPLE_BYTES]
    return TEXT if 4 * len(sample.translate(None, _TEXT_BYTES)) <= len(sample) else BINARY
