"""Replays the findings of earlier runs, and decides which are fixed."""

import contextlib
import os
import random
import re
from collections.abc import Callable
from typing import NamedTuple

from fairwing.credentials import stand_in
from fairwing.errors import SetupError
from fairwing.store.finding_files import Record
from fairwing.targets.target import Target
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.lifecycle.filing import MOST_STACKS, Filing, code_of, conditions_of
from fairwing.triage.lifecycle.reencoding import migrate
from fairwing.triage.replayer import Replayer
from fairwing.worker.worker import Abandoned

# A failure that shows once in five runs passes this many with a chance of about 1 in 1,000.
_FLAKY_ATTEMPTS = 30
_SLOW = ("timeout", "oom")
_REPORTERS = {
    "address": r"ERROR: AddressSanitizer: (?!SEGV|FPE|BUS|ABRT|ILL|TRAP|stack-overflow)",
    "leak": r"ERROR: LeakSanitizer: ",
    "memory": r"WARNING: MemorySanitizer: ",
    "thread": r"WARNING: ThreadSanitizer: ",
    "undefined": r"\Acrash: undefined behaviour: ",
}


class _Failing(NamedTuple):
    data: bytes
    diagnosis: Diagnosis
    is_shown: bool  # it is the finding's `input` or `sequence`


class Recheck:
    def __init__(
        self,
        filing: Filing,
        file: Callable[[bytes, Diagnosis], Record],
        note: Callable[[str], None],
    ) -> None:
        self._filing, self._files, self._builds = filing, filing.files, filing.builds
        self._file, self._note = file, note

    def run(self, busy: Callable[[str], None], is_late: Callable[[], bool]) -> list[Record]:
        """Returns those that are still to be confirmed or shrunk.

        Once it `is_late`, only those that could still change the verdict are replayed.
        """
        records, changed, left = list(self._files.records.values()), [], list[Record]()
        slow = [at for at in records if at.kind in _SLOW]
        random.shuffle(slow)  # so that short runs come to each in time
        order = [at for at in records if at.kind not in _SLOW] + slow
        hangs = [each.signature for each in records if each.kind == "timeout"]
        for replayer in self._builds:
            replayer.known_hangs += filter(None, hangs)
        for number, record in enumerate(order, 1):
            if is_late() and (self._filing.counting or self._filing.ignoring.covers(record)):
                left += [] if record.fixed or record.became else [record]
                continue
            busy(f"replaying stored finding {number} of {len(records)}")
            failing = self._replay_on_each_build(record)
            if self._builds.first.was_abandoned():
                return []
            same = [each for each in failing if self._is_same(record, each.diagnosis)]
            if same:
                self._keep_open(record, same)
            elif not failing:
                self._pass(record)
            changed += [(record, each) for each in failing if each not in same]
        for record in left:
            self._filing.leave_unchecked(record)
        if left:
            self._note(f"there was no time to replay {len(left):,} stored findings; they stay open")
        waiting = [each for each in records if each.pending and each.signature and not each.fixed]
        # Only now does each stored finding have the signature that these may match.
        for record, (data, diagnosis, _) in changed:
            other = self._file(data, diagnosis)
            if record.id not in self._filing.failed and record.became != other.id:
                self._note(f"{record.id} is not fixed: it now fails as {other.id}: {other.summary}")
                record.became, record.fixed = other.id, False
        return [record for record in waiting if not record.became]

    def _replay_on_each_build(self, record: Record) -> list[_Failing]:
        """What the first build says that still shows the bug, or else the first that fails."""
        otherwise: list[_Failing] = []
        for replayer in [self._builds.showing(record)] if record.way else self._builds:
            if otherwise and not record.build and replayer.target.is_plain:
                continue  # it could only give a vaguer account of the same
            failing = self._replay(record, replayer)
            if any(self._is_same(record, each.diagnosis) for each in failing):
                return failing
            otherwise = otherwise or failing
        return otherwise

    def _replay(self, record: Record, replayer: Replayer) -> list[_Failing]:
        failing = []
        for number, inputs in enumerate(self._files.all_inputs(record)):
            attempts = (
                _FLAKY_ATTEMPTS if record.reproduces in ("sometimes", "never") and not number else 1
            )
            attempts = 1 if record.fixed else attempts
            results = (replayer.replay(inputs, replayer.limits.confirming) for _ in range(attempts))
            if result := next(filter(None, results), None):
                failing.append(_Failing(inputs[result.position], result.diagnosis, not number))
                if record.kind == result.diagnosis.report.kind == "timeout":
                    break  # each of the others would take as long, and the run is red already
                if number > MOST_STACKS and self._is_same(record, result.diagnosis):
                    break  # the rest matter only once it seems fixed
        return failing

    def _is_same(self, record: Record, diagnosis: Diagnosis) -> bool:
        is_in_place = bool(record.location) and record.location == diagnosis.location
        is_like = _error(record.summary) == _error(diagnosis.report.summary)
        if not record.signature:  # it takes today's, and its id stays as a label
            return is_like or is_in_place or record.id in diagnosis.signature.ids
        if record.signature.matches(diagnosis.signature):
            return True
        if (record.has_text and diagnosis.has_text) or record.callers != diagnosis.callers:
            return False
        # With a build that does not record its lines, their names change when the sources move.
        return is_in_place and is_like

    def _keep_open(self, record: Record, same: list[_Failing]) -> None:
        data, diagnosis, is_shown = same[0]
        if not (record.signature and record.signature.matches(diagnosis.signature)):
            record.signature = None
        self._filing.count(record, diagnosis, None)
        self._filing.describe(record, diagnosis)
        migrate(self._files, record, self._builds.showing(diagnosis), data, diagnosis)
        if not is_shown:
            self._note(f"{record.id} is not fixed: its shrunk input passes, but another does not")
            self._files.replace_input(record, data)
            record.reproduces, record.pending = "never", True
        # One that had no signature may have held two bugs, and its id stays with the first.
        same[:] = [each for each in same if self._is_same(record, each.diagnosis)]

    def _pass(self, record: Record) -> None:
        record.became = None
        if record.fixed:
            return
        if reason := self._why_unchecked(record):
            self._note(
                f"{record.id} cannot be checked{reason}. It stays open; to forget it, delete "
                f"findings/{record.id}: {record.summary}"
            )
            self._filing.leave_unchecked(record)
            return
        if options := self._hiding_options(record):
            self._note(f"{record.id} is not fixed, only hidden by {options}: {record.summary}")
        else:
            record.fixed = True
            self._note(f"{record.id} is fixed: {record.summary}")
        record.pending = False

    def _why_unchecked(self, record: Record) -> str | None:
        """Why it proves nothing that its inputs pass."""
        if damaged := self._files.damaged_inputs(record):
            return f", as {damaged[0]} is not what was saved"
        if option := self._lost_liberty(record):
            return f" without {option}"
        if self._lacks_oracle(record) and record.kind != "difference":
            return ", as it needs a build from sources, with ASan"
        if sanitizer := self._missing_sanitizer(record):
            return f", as this build lacks -fsanitize={sanitizer}"
        if self._lacks_build_of(record):
            return f", as only {record.build} showed it, which this run does not use"
        if record.arguments and (inputs := self._files.inputs(record)):
            replayer = self._builds.of(record.build)
            call = replayer.call_of(inputs[-1])
            if not replayer.target.is_same_call(record.arguments, call, inputs[-1]):
                return ", as its input no longer makes the call that failed"
        code = code_of(record, self._builds.of(record.build).target.path)
        # One that was never tried again may have been fixed since.
        may_be_fixed = record.pending and record.conditions.get("code") != code
        if record.reproduces == "never" and not may_be_fixed:
            return ", as it has never failed again"
        return None

    def _lacks_oracle(self, record: Record) -> bool:
        return bool(record.way and record.way.oracle not in self._builds.oracles)

    def _lost_liberty(self, record: Record) -> str | None:
        """What let it fail, if confinement may now be all that keeps it from failing."""
        replayer = self._builds.of(record.build)
        confinement, now = replayer.target.confinement, conditions_of(replayer.target)
        inputs = [data for run in self._files.all_inputs(record) for data in run]
        for name, size in record.conditions.get("secret_sizes", {}).items():
            is_in_input = any(stand_in(name, size).encode() in data for data in inputs)
            if name not in now["secret_sizes"] or (
                is_in_input and now["secret_sizes"][name] != size
            ):
                return f"--env {name}, with a value of {size} bytes"
        then = record.conditions.get("liberties", ["--unconfined"])
        if confinement.is_off or not (lost := [at for at in then if at not in now["liberties"]]):
            return None
        withheld = (os.fsencode(value) for value in confinement.withheld().values())
        needs_secret = any(value in data for value in withheld for data in inputs)
        return lost[0] if needs_secret or replayer.starter.has_refused() else None

    def _missing_sanitizer(self, record: Record) -> str | None:
        built = [replayer.target.sanitizers() for replayer in self._builds]
        if not all(built):
            return None
        present = {name for each in filter(None, built) for name in each.names}
        report = self._files.read_report(record)
        needed = (name for name, pattern in _REPORTERS.items() if re.search(pattern, report))
        return next((name for name in needed if name not in present), None)

    def _lacks_build_of(self, record: Record) -> bool:
        """One without a sanitizer, whose bugs the others may all hide."""
        if not record.build or any(each.target.is_plain for each in self._builds):
            return False
        report = self._files.read_report(record)
        return not any(re.search(pattern, report) for pattern in _REPORTERS.values())

    def _hiding_options(self, record: Record) -> str:
        """Those that have changed, if the finding still fails without the change."""
        replayer = self._builds.of(record.build)
        then = record.conditions
        if self._lacks_oracle(record):
            return "the lack of --against"
        lost_flags = set(then.get("cflags", ())) - set(replayer.target.options.cflags)
        if lost_flags and then["sources"] == code_of(record):  # that build cannot be had again
            return "other --cflags"
        target, options = _as_it_was(replayer.target, record)
        if not options:
            return ""
        # Such as a file of suppressions that is gone.
        with contextlib.suppress(SetupError), Replayer(target, replayer.was_abandoned) as other:
            other.known_hangs = replayer.known_hangs
            failing = self._replay(record, other)
            if other.was_abandoned():
                raise Abandoned
            if any(self._is_same(record, each.diagnosis) for each in failing):
                return " or ".join(options)
        return ""


def _error(summary: str) -> list[str]:
    return re.findall(r"[\w-]+", summary.replace("terminate called", "uncaught"))[:1]


def _as_it_was(target: Target, record: Record) -> tuple[Target, list[str]]:
    """With the options that the finding last failed under, and the names of those that differ."""
    now = conditions_of(target)
    then, options = now | record.conditions, []
    if target.options.allow and record.kind == "exception":
        target = target.with_options(allow=())
        options.append("--allow")
    if changed := {key: at for key, at in then["judging"].items() if at != now["judging"][key]}:
        target = target.with_options(**changed)
        options += (f"another --{name}" for name in changed)
    for kind, name, option in (
        ("timeout", "timeout_seconds", "timeout"),
        ("oom", "memory_bytes", "memory"),
    ):
        if record.kind == kind and then[name] != now[name]:
            target = target.with_options(**{option: then[name]})
            options.append(f"--{option}")
    variables = then["sanitizer_options"]
    options += [name for name in variables if variables[name] != now["sanitizer_options"].get(name)]
    if then["words"] != now["words"]:
        target = target.with_words(then["words"])
        options.append("other arguments" if target.has_process_per_input else "other --args")
    if then["variables"] != now["variables"]:
        kept = [at for at in target.options.env if at.partition("=")[0] not in now["variables"]]
        target = target.with_options(env=tuple(kept)).with_variables(then["variables"])
        options += [] if options else ["another --env"]
    return target.with_variables(variables), options
