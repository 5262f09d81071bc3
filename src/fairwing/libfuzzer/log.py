"""libFuzzer's status lines and final statistics, which scripts parse."""

import collections

from fairwing import terminal
from fairwing.engine.engine import Engine
from fairwing.libfuzzer.artifacts import say
from fairwing.libfuzzer.flags import Flags


class Log:
    def __init__(self, engine: Engine, flags: Flags) -> None:
        self._engine, self._flags = engine, flags
        self.failures: collections.Counter[str] = collections.Counter()  # by kind
        self.is_loaded = False
        self._new_units = self._units_shown = self._last_size = self._peak_mb = 0
        self._next_pulse = 1 << 20

    def peak_mb(self) -> int:
        """Over all of the first worker's processes."""
        self._peak_mb = max(self._peak_mb, self._engine.results.snapshot().peak_bytes >> 20)
        return self._peak_mb

    def count_unit(self, data: bytes) -> None:
        self._new_units += self.is_loaded
        self._last_size = len(data)

    def loaded(self) -> None:
        self.is_loaded = True
        self._status("INITED")

    def news(self) -> None:
        runs = self._engine.budget.executions_used
        if self._new_units > self._units_shown:
            self._units_shown = self._new_units
            self._status("NEW")
        elif self.is_loaded and runs > self._next_pulse:
            self._next_pulse = 2 * runs
            self._status("pulse")

    def done(self) -> None:
        budget = self._engine.budget
        self._status("DONE")
        if self._flags["verbosity"]:
            say(f"Done {budget.executions_used} runs in {int(budget.elapsed)} second(s)")

    def final_stats(self, slowest_seconds: float) -> None:
        totals = {
            "number_of_executed_units": self._engine.budget.executions_used,
            "average_exec_per_sec": self._rate(),
            "new_units_added": self._new_units,
            "slowest_unit_time_sec": int(slowest_seconds),
            "peak_rss_mb": self.peak_mb(),
        }
        for name, value in totals.items():
            say(f"{f'stat::{name}:':<31} {value}")

    def _rate(self) -> int:
        budget = self._engine.budget
        return budget.executions_used // max(1, int(budget.elapsed))

    def _status(self, event: str) -> None:
        if not self._flags["verbosity"]:
            return
        engine, run = self._engine, self._engine.results.snapshot()
        sizes, runs = list(map(len, engine.results.inputs())), engine.budget.executions_used
        covered = f"cov: {run.edges} ft: {run.edges + run.data_features}"
        rate, memory = f"exec/s: {self._rate()}", f"rss: {self.peak_mb()}Mb"
        if self._flags["fork"]:
            counts = "/".join(str(self.failures[kind]) for kind in ("oom", "timeout", "crash"))
            line = f"#{runs}: {covered} corp: {len(sizes)} {rate} oom/timeout/crash: {counts}"
            terminal.remark(f"{line} time: {engine.budget.elapsed:.0f}s job: 1 dft_time: 0")
            return
        limit = "" if event == "INITED" else f" lim: {engine.plan.options.max_len}"
        kept = f"corp: {len(sizes)}/{sum(sizes)}b{limit}"
        unit = f" L: {self._last_size}/{max(sizes)} MS: 1 Fairwing-" if event == "NEW" else ""
        terminal.remark(f"#{runs}\t{event:<6} {covered} {kept} {rate} {memory}{unit}")
