#!/usr/bin/env python3
"""fairwing-cc with edge counters and only the kind of probe that PROBES names."""

import os
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from fairwing.compiler.driver import main as driver
from fairwing.compiler.probes import accesses, extremes

Finder = Callable[..., Iterator[accesses.Access]]


def _only_one_kind(find: Finder) -> Finder:
    def found(*arguments: Any) -> Iterator[accesses.Access]:
        return (each for each in find(*arguments) if type(each).__name__ == os.environ["PROBES"])

    return found


if __name__ == "__main__":
    with mock.patch.multiple(
        "fairwing.compiler.probes.emit",
        find_accesses=_only_one_kind(accesses.find_accesses),
        find_extremes=_only_one_kind(extremes.find_extremes),
    ):
        driver.main_c()
