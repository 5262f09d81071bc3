#!/usr/bin/env python3
"""fairwing-cc with edge counters and only the kind of probe that PROBES names."""

import os
from collections.abc import Iterator
from typing import Any
from unittest import mock

from fairwing.compiler import accesses, driver


def _only_one_kind(*arguments: Any) -> Iterator[accesses.Access]:
    found = accesses.find_accesses(*arguments)
    return (each for each in found if type(each).__name__ == os.environ["PROBES"])


if __name__ == "__main__":
    with mock.patch("fairwing.compiler.emit.find_accesses", _only_one_kind):
        driver.main_c()
