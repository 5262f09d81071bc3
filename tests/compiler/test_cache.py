"""Which objects a cache lets go."""

import os
import time

from fairwing.compiler.cache import BuildCache

GIB, HOUR = 1 << 30, 3600


def test_objects_go_by_their_last_use_when_old_or_past_the_room(tmp_path):
    def store(name, size, hours):
        with (tmp_path / name).open("wb") as file:
            file.truncate(size)
        os.utime(tmp_path / name, (then := time.time() - hours * HOUR, then))

    def left():
        cache.drop_old()
        return {path.stem for path in tmp_path.glob("*.o")}

    cache = BuildCache(tmp_path)
    store("stale.o", 1, 15 * 24), store("used.o", 1, 15 * 24), store("recent.o", 1, 24)
    cache.made("used.o", make=None)
    assert left() == {"used", "recent"}
    store("large.o", 3 * GIB, 0.5)
    assert left() == {"used", "large"}  # a run may still be linking it
