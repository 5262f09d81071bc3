"""What a trace's features are, worked out the slow and plain way."""

from fairwing.abi.protocol import FIRST_CELL_SLOT, FIRST_SITE_SLOT
from fairwing.model.features import Guide
from fairwing.search.corpus.features import FIRST_COUNT_SLOT

BUCKETS = (2, 3, 4, 8, 16, 32, 128)


def features_of(trace, guide):
    features = []
    for slot, score in zip(trace.slots.tolist(), trace.scores.tolist(), strict=True):
        if slot >= FIRST_SITE_SLOT:
            signal = Guide.IMMEDIATE if slot < FIRST_CELL_SLOT else Guide.STATIC
            features.append((signal, slot, score))
            continue
        features.append((Guide.EDGES, slot, 1))
        if buckets := [bottom for bottom in BUCKETS if bottom <= score]:
            features.append((Guide.COUNTS, FIRST_COUNT_SLOT + slot, buckets[-1]))
    return [(slot, score) for signal, slot, score in features if signal & guide]
