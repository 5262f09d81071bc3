"""pytest --fuzz: fuzzes the fuzz tests and Hypothesis tests, and gives each a line at the end."""

import faulthandler
import functools
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pytest

from fairwing.model.findings import Finding, Status
from fairwing.project.member import Member
from fairwing.project.scheduler import ProjectScheduler, Terms
from fairwing.pytest_plugin import in_workers
from fairwing.python.pytest import marker, pytest_items
from fairwing.text import inert

_PROPERTY = "fairwing"  # of a test's report, which xdist carries back
_MOST_OPEN = 8  # tests whose pytest is kept between turns; a guess


class FuzzingPlugin:
    def __init__(self, each: float | None, shared: float, our_options: Collection[str]) -> None:
        """Each marked test has `each` seconds, if that is given. The rest share `shared`."""
        self._each, self._shared, self._our_options = each, shared, our_options
        self._members_sharing: list[pytest.Item] = []
        self._members: dict[pytest.Item, Member] = {}
        self._notes: dict[Member, list[str]] = {}
        self._lines: list[str] = []

    @pytest.hookimpl(trylast=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if marker.is_plain_fuzz_test(metafunc.function):
            pytest_items.parametrize(metafunc, [pytest_items.Input()])

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            test = getattr(item, "function", None)
            # A test that is known to fail would report our account of that as another error.
            is_wanted = marker.is_hypothesis_test(test) and not item.get_closest_marker("xfail")
            if (is_marked := hasattr(test, marker.MARK)) or is_wanted:
                _leave_health_checks_to_worker(test)
                pytest_items.run_instead(item, functools.partial(self._run, item))
                if not is_marked or self._each is None:
                    self._members_sharing.append(item)

    def _run(self, item: pytest.Item) -> None:
        faulthandler.cancel_dump_traceback_later()  # pytest's faulthandler_timeout
        if item not in self._members_sharing:
            self._share(self._each or 0, [item])
        elif workers := getattr(item.config, "workerinput", {}).get("workercount"):
            # xdist deals tests out as it goes, so no process knows which it will have.
            self._share(self._shared * min(1, workers / len(self._members_sharing)), [item])
        elif item not in self._members:
            self._share(self._shared, self._members_sharing[self._members_sharing.index(item) :])
        member = self._members[item]
        item.user_properties.append((_PROPERTY, _summary(item, member, self._notes[member])))
        result = member.result
        if result and (failed := [each for each in result.findings if each.id in result.failed]):
            in_workers.fail(
                "\n\n".join(_described(each, result.saved.get(each.id)) for each in failed)
            )
        with in_workers.as_outcome():
            if member.error:
                raise member.error
        if not result:
            pytest.skip("fuzzing was interrupted before its turn")

    def _share(self, seconds: float, items: Sequence[pytest.Item]) -> None:
        members = {
            item: Member(item.nodeid, functools.partial(in_workers.fuzz, item, self._our_options))
            for item in items
        }
        self._members |= members
        self._notes |= {member: [] for member in members.values()}
        scheduler = ProjectScheduler(
            list(members.values()), Terms(seconds, most_open=_MOST_OPEN), self
        )
        scheduler.run()
        if scheduler.budget.interrupted:
            items[0].session.shouldstop = "fuzzing was interrupted"

    def told(self, member: Member, news: str | Finding | Status) -> None:
        if isinstance(news, str):
            self._notes[member].append(news)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self._lines += [str(text) for name, text in report.user_properties if name == _PROPERTY]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("fairwing")
        for line in self._lines or ["no test was fuzzed"]:
            terminalreporter.line(inert(line))


def _leave_health_checks_to_worker(test: Any) -> None:
    """To make one of them, Hypothesis's plugin would set the test's fixtures up here."""
    if settings := getattr(test, "_hypothesis_internal_use_settings", None):
        from hypothesis import HealthCheck

        unchecked = type(settings)(settings, suppress_health_check=list(HealthCheck))
        test._hypothesis_internal_use_settings = unchecked


def _summary(item: pytest.Item, member: Member, notes: Sequence[str]) -> str:
    if not (result := member.result):
        reason = str(member.error or "it was interrupted").partition("\n")[0]
        return f"{item.nodeid}: not fuzzed: {reason}"
    before, now, count = result.earlier, result.status, len(result.failed)
    line = (
        f"{item.nodeid}: {now.executions - before.executions:,} inputs in "
        f"{now.seconds - before.seconds:.1f} s, {now.edges:,} edges "
        f"({now.edges - before.edges:+,}), {count or 'no'} finding{'s' * (count != 1)}"
    )
    notes = list(dict.fromkeys([*notes, *result.advice]))
    if names := _function_fixtures(item):
        notes.insert(0, f"set up once for all inputs, and not for each: {', '.join(names)}")
    return "\n  ".join([line, *notes])


def _function_fixtures(item: Any) -> Sequence[str]:
    """That the test asks for by name."""
    params = getattr(getattr(item, "callspec", None), "params", {})
    info = item._fixtureinfo
    return [
        name
        for name in info.argnames
        for definition in info.name2fixturedefs.get(name, ())[-1:]
        if definition.scope == "function" and (name not in params or definition.params)
    ]


def _described(finding: Finding, saved: Path | None) -> str:
    report = finding.report.read_text(errors="replace").rstrip()
    advice = "Commit it, and plain pytest replays it"
    if finding.reproduces != "always":
        advice = f"It does not always fail alone; see {finding.sequence or finding.report}"
    return f"{report}\n\nSaved as {os.path.relpath(saved)}. {advice}." if saved else report
