"""How often each mutation is drawn, and how many are stacked."""

import itertools
from collections.abc import Mapping

from fairwing.abi.protocol import C
from fairwing.model.features import Trace

# Weights for inputs that are text, for those that are not, and for a climb. They are guesses,
# which the first two kinds correct as they go.
_WEIGHTS = {
    C.FW_FLIP_BIT: (2, 8, 10),
    C.FW_RANDOM_BYTE: (3, 10, 16),
    C.FW_INTERESTING_INTEGER: (1, 10, 0),
    C.FW_ADD_INTEGER: (2, 10, 8),
    C.FW_DELETE_BLOCK: (4, 6, 0),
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
    C.FW_GRAFT: (12, 3, 0),
    C.FW_REPLACE_OPERAND: (8, 12, 0),
    C.FW_COPY_FIELD: (0, 3, 0),
    C.FW_REPEAT_RECORD: (0, 3, 0),
    C.FW_TRUNCATE: (1, 2, 0),
    C.FW_BREAK_LENGTH: (0, 3, 0),
    C.FW_BOUNDARY_BYTE: (0, 4, 0),
}
_TEXT_BYTES = bytes(range(32, 127)) + b"\t\n\r"
_SAMPLE_BYTES = 256


def is_text(data: bytes) -> bool:
    sample = data[:_SAMPLE_BYTES]
    return 4 * len(sample.translate(None, _TEXT_BYTES)) <= len(sample)


def choices(weights: Mapping[int, float]) -> bytes:
    """A table in which each key fills its share of the places."""
    total = sum(weights.values())
    ends = [round(C.FW_CHOICES * sum_ / total) for sum_ in itertools.accumulate(weights.values())]
    spans = zip(weights, [0, *ends], ends, strict=False)
    return b"".join(bytes([key]) * (end - start) for key, start, end in spans)


CLIMB = choices({mutation: weights[2] for mutation, weights in _WEIGHTS.items()})
CLIMB_DEPTHS = choices({1: 3, 2: 1})
# Shallow stacks: each further mutation is another chance to break what made the parent special.
DEPTHS = choices({1: 3, 2: 4, 4: 1.5, 8: 0.25})

# Adapting the weights reaches about 5% more branches than keeping them fixed.
_PRIOR_FINDS = 4  # how much evidence each starting weight counts for
_FINDS_PER_UPDATE = 16
_KEPT_PER_UPDATE = 0.97  # of the evidence, so that about the last 500 finds count


class _Wheel:
    """Weights that lean towards the choices which have found more than their share."""

    def __init__(self, priors: Mapping[int, float]) -> None:
        self._priors = dict(priors)
        self._weights = dict(priors)
        self._earned = dict.fromkeys(priors, 0.0)
        self._expected = dict.fromkeys(priors, 0.0)
        self._finds = 0.0
        self.table = choices(priors)

    def reward(self, chosen: int, reward: float) -> None:
        self._earned[chosen] += reward
        self._finds += reward
        if self._finds < _FINDS_PER_UPDATE:
            return
        total = sum(self._weights.values())
        for key, prior in self._priors.items():
            self._expected[key] += self._finds * self._weights[key] / total
            merit = (self._earned[key] + _PRIOR_FINDS) / (self._expected[key] + _PRIOR_FINDS)
            self._weights[key] = prior * merit
            self._earned[key] *= _KEPT_PER_UPDATE
            self._expected[key] *= _KEPT_PER_UPDATE
        self._finds = 0
        self.table = choices(self._weights)


class Mutations:
    def __init__(self, has_boundaries: bool = True) -> None:
        keys = [key for key in _WEIGHTS if has_boundaries or key < C.FW_TRUNCATE]
        self._text, self._binary = (
            _Wheel({key: _WEIGHTS[key][column] for key in keys}) for column in range(2)
        )

    def tables_for(self, data: bytes) -> tuple[bytes, bytes]:
        """The choices of mutation and of depth."""
        return self._wheel_for(data).table, DEPTHS

    def reward(self, trace: Trace, reward: float) -> None:
        if trace.mutation - 1 in _WEIGHTS:
            self._wheel_for(trace.data).reward(trace.mutation - 1, reward)

    def _wheel_for(self, data: bytes) -> _Wheel:
        return self._text if is_text(data) else self._binary
