"""Gives campaigns their turns, until the budget that they share is spent."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Protocol

from fairwing.campaign.turns import SliceReport, TimeSlice
from fairwing.engine.budget import Budget
from fairwing.errors import SetupError
from fairwing.launch import Run
from fairwing.model.changes import Nearness
from fairwing.model.findings import Finding, Status
from fairwing.project.campaign_process import Advance, CampaignProcess, Ended
from fairwing.project.member import Member
from fairwing.project.shares import Shares, jobs_for_each

# All are guesses. A switch saves one campaign and wakes another, which takes a few milliseconds.
_LEAST_TURN_SECONDS, _MOST_TURN_SECONDS = 0.1, 1.0
_FIRST_SHARE = 0.3  # of an even split: the longest that a turn may be
_RESTART_FACTOR = 10  # a campaign that was closed gets a turn this many times as long as its start
_TICK_SECONDS = 0.1
_ENDING_SECONDS = 5.0  # for all to save their work, after a fault in this process


class Listener(Protocol):
    def told(self, member: Member, news: str | Finding | Status) -> None: ...


@dataclass(frozen=True)
class Terms:
    seconds: float | None  # by the campaigns' own clocks
    jobs: int = 1  # workers, for all the campaigns that run at once
    most_open: int = 64  # running or resting; each keeps its target's processes
    stops_on_finding: bool = False


class ProjectScheduler:
    def __init__(self, members: Sequence[Member], terms: Terms, listener: Listener) -> None:
        self._members, self._terms, self._listener = members, terms, listener
        self._shares, self._live = Shares(members), set(members)
        self._unstarted = list(members)
        self._busy: set[Member] = set()  # in a turn, or closing
        self._left = terms.seconds or math.inf
        self._is_stopped = False
        self.budget = Budget(terms.seconds or math.inf)  # for showing, and for its signals
        self._width = jobs_for_each(terms.jobs, len(members))  # workers of one campaign
        even = self._left * self._at_once / len(members)
        self._turn = max(_LEAST_TURN_SECONDS, min(_FIRST_SHARE * even, _MOST_TURN_SECONDS))
        self._first_turn = self._turn
        if len(members) > terms.most_open and terms.seconds:  # some may have no other
            self._first_turn = max(self._turn, _FIRST_SHARE * even)
        self._spent = 0.0

    def run(self) -> None:
        with self.budget.catching_signals():
            try:
                while self._fill() or self._busy:
                    self._listen()
            finally:
                self._end_all()
        for member in () if self._is_stopped or self.budget.interrupted else self._members:
            if not (member.result or member.error):
                member.error = SetupError("its campaign was stopped before it had tested anything")

    def _listen(self) -> None:
        opened = {each.process.connection: each for each in self._members if each.process}
        for connection in wait(list(opened), _TICK_SECONDS):
            self._hear(opened[connection])  # type: ignore[index]
        if self.budget.interrupted:  # each time, since one that is starting can miss it
            self._interrupt_all()

    def _interrupt_all(self) -> None:
        for process in filter(None, (each.process for each in self._members)):
            process.interrupt()

    def _end_all(self) -> None:
        """Only an exception leaves any open. The caller may be a pytest, which goes on."""
        self._interrupt_all()
        deadline = time.monotonic() + _ENDING_SECONDS
        for member in self._members:
            if member.process:
                member.process.end(deadline)
                member.process = None

    def _open(self) -> list[Member]:
        return [each for each in self._members if each.process]

    @property
    def _at_once(self) -> int:
        return self._terms.jobs // self._width

    @property
    def _lanes(self) -> int:
        return max(1, min(self._at_once, len(self._live)))

    def _fill(self) -> bool:
        """Sets campaigns going on the idle cores. Returns whether it did."""
        count = len(self._busy)
        while len(self._busy) < self._at_once or self.budget.interrupted:
            resting = [each for each in self._open() if each not in self._busy]
            member, seconds = self._choose()
            if member and self._is_worth_widening(member):
                self._close(member)
            elif member and (member.process or len(self._open()) < self._most_open):
                self._give(member, seconds)
            elif member and resting:
                self._close(max(resting, key=self._shares.order().index))
                break
            elif resting and self._is_over():
                self._close(resting[0])
            else:
                break
        return len(self._busy) > count

    @property
    def _most_open(self) -> int:
        return max(self._terms.most_open, self._at_once)

    def _widen(self) -> None:
        """Gives the cores of those that have dropped out, or are far from a change, to the rest."""
        jobs, count = self._terms.jobs, len(self._shares.nearest())
        width = jobs_for_each(jobs, count)
        if count and jobs // width * width > min(self._at_once, count) * self._width:
            self._width = width

    def _is_worth_widening(self, member: Member) -> bool:
        """That takes a restart. One that is still loading has no use for it."""
        if not (member.process and member.is_loaded and member.jobs < self._width):
            return False
        share = self._left * self._lanes * self._shares.parts()[member]
        return _RESTART_FACTOR * (member.start_seconds + member.load_seconds) <= share

    def _is_over(self) -> bool:
        return self._is_stopped or self.budget.interrupted or self._left < _LEAST_TURN_SECONDS / 4

    def _choose(self) -> tuple[Member | None, float]:
        room = self._left * self._lanes
        if self._unstarted and not (self._is_stopped or self.budget.interrupted):
            fair = min(self._first_turn, room / len(self._unstarted))
            return self._unstarted[0], max(_LEAST_TURN_SECONDS, fair)  # however late it is
        for member in () if self._is_over() else self._shares.order():
            seconds = self._turn if member.process else _RESTART_FACTOR * member.start_seconds
            if member not in self._busy and (member.process or seconds <= room):
                return member, min(max(seconds, self._turn), room)
        return None, 0

    def _give(self, member: Member, seconds: float) -> None:
        self._unstarted = [each for each in self._unstarted if each is not member]
        reserved = len(self._unstarted) * self._first_turn / self._lanes
        time_slice = TimeSlice(seconds, max(0.0, self._left - reserved), self._width)
        member.granted, member.lanes = seconds, self._lanes
        self._left -= seconds / self._lanes
        self._busy.add(member)
        if member.process:
            member.process.time_slice(time_slice)
            return
        member.jobs, member.is_loaded, member.load_seconds = self._width, False, 0.0
        time_slice = time_slice._replace(
            spent_executions=member.spent_executions, spent_seconds=member.spent_seconds
        )
        member.started_at, member.process = (
            time.monotonic(),
            CampaignProcess(member.start, time_slice),
        )

    def _close(self, member: Member) -> None:
        assert member.process
        member.is_closing = True
        self._busy.add(member)
        member.process.time_slice(TimeSlice(0))

    def _hear(self, member: Member) -> None:
        assert member.process
        message = member.process.receive()
        if isinstance(message, SliceReport):
            self._end_turn(member, message)
        elif isinstance(message, Ended):
            self._end_campaign(member, message.outcome)
        elif isinstance(message, Advance):
            if member.status and message.status.edges > member.status.edges:
                self.budget.last_new_edge = time.monotonic()
            member.executions = member.spent_executions + message.executions
            member.status = message.status
            self._listener.told(member, message.status)
        else:
            self._listener.told(member, message)

    def _end_turn(self, member: Member, account: SliceReport) -> None:
        self._busy.discard(member)
        self._settle(member, account.seconds)
        nearness = Nearness.REACHES if member.is_changed else account.nearness
        self._shares.charge(member, account.seconds, account.found, nearness)
        if nearness is not None:
            self._widen()
        member.is_loaded = account.found is not None
        member.load_seconds += 0 if member.is_loaded else account.seconds
        if not member.start_seconds:
            member.start_seconds = time.monotonic() - member.started_at - account.seconds

    def _settle(self, member: Member, seconds: float) -> None:
        self._left += (member.granted - seconds) / member.lanes
        self._spent, member.granted = self._spent + seconds / member.lanes, 0.0
        self.budget.began = time.monotonic() - self._spent

    def _end_campaign(self, member: Member, outcome: Run | Exception | None) -> None:
        self._busy.discard(member)
        used = 0.0
        if isinstance(outcome, Run):
            member.add(outcome.result)
            member.spent_executions += outcome.executions
            member.spent_seconds += outcome.seconds
            member.status, used = outcome.result.status, outcome.result.last_turn_seconds
            self._is_stopped |= self._terms.stops_on_finding and bool(outcome.result.failed)
        else:
            member.error = outcome
        self._settle(member, used if member.granted else 0.0)
        if not (member.is_closing and isinstance(outcome, Run)):  # it has ended by itself
            self._live.remove(member)
            self._shares.remove(member)
            if member.error:
                self._widen()
        member.process, member.is_closing = None, False
