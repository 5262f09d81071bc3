"""Parses a calendar file and lists the occurrences of its events.

A malformed calendar raises CalendarError.
"""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice

WEEKDAYS = {"MO": 0, "TU": 1, "WE": 2, "TH": 3, "FR": 4, "SA": 5, "SU": 6}
STEPS = {"HOURLY": timedelta(hours=1), "DAILY": timedelta(days=1), "WEEKLY": timedelta(weeks=1)}
MONTHS = {"MONTHLY": 1, "YEARLY": 12}
STAMP = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)Z?)?")
DURATION = re.compile(r"P(?:(\d{1,3})D)?(?:T(?:(\d{1,3})H)?(?:(\d{1,3})M)?)?")
HORIZON = datetime(2100, 1, 1)
MAX_OCCURRENCES = 200


class CalendarError(Exception):
    """The calendar is malformed."""


@dataclass
class Rule:
    frequency: str = ""
    interval: int = 1
    count: int = MAX_OCCURRENCES
    until: datetime = HORIZON
    weekdays: set[int] = field(default_factory=set)


@dataclass
class Event:
    summary: str = ""
    start: datetime | None = None
    length: timedelta = timedelta()
    rule: Rule | None = None
    exceptions: set[datetime] = field(default_factory=set)


def unfold(text: str) -> list[str]:
    """Joins each line that starts with a blank to the one before it."""
    lines: list[str] = []
    for line in text.splitlines():
        if line.startswith((" ", "\t")):
            # BUG leading_fold: there may be no line to continue
            lines[-1] += line[1:]
        elif line:
            lines.append(line)
    return lines


def parse_stamp(text: str) -> datetime:
    match = STAMP.fullmatch(text)
    if not match or not 1900 <= int(match[1]) < HORIZON.year:
        raise CalendarError(f"bad date {text!r}")
    # BUG impossible_date: the fields may be out of range
    return datetime(*(int(part) for part in match.groups("0")))


def parse_duration(text: str) -> timedelta:
    match = DURATION.fullmatch(text)
    if not match:
        raise CalendarError(f"bad duration {text!r}")
    days, hours, minutes = map(int, match.groups("0"))
    return timedelta(days=days, hours=hours, minutes=minutes)


def parse_count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,3}", text):
        raise CalendarError(f"bad number {text!r}")
    return int(text)


def parse_rule(text: str) -> Rule:
    rule = Rule()
    for part in text.split(";"):
        key, _, value = part.partition("=")
        if key == "FREQ":
            rule.frequency = value
        elif key == "INTERVAL":
            # BUG zero_interval: a rule that never advances is accepted
            rule.interval = parse_count(value)
        elif key == "COUNT":
            rule.count = min(parse_count(value), MAX_OCCURRENCES)
        elif key == "UNTIL":
            rule.until = parse_stamp(value)
        elif key == "BYDAY":
            # BUG unknown_weekday: the names are not checked
            rule.weekdays = {WEEKDAYS[day] for day in value.split(",")}
    if rule.frequency not in STEPS and rule.frequency not in MONTHS:
        raise CalendarError(f"bad frequency {rule.frequency!r}")
    return rule


def parse_events(text: str) -> Iterator[Event]:
    event = None
    for line in unfold(text):
        name, colon, value = line.partition(":")
        if not colon:
            raise CalendarError(f"no value in {line!r}")
        name = name.partition(";")[0].upper()
        if (name, value) == ("BEGIN", "VEVENT"):
            event = Event()
        elif event is None:
            continue
        elif (name, value) == ("END", "VEVENT"):
            # BUG no_start: an event without DTSTART is let through
            yield event
            event = None
        elif name == "SUMMARY":
            event.summary = value
        elif name == "DTSTART":
            event.start = parse_stamp(value)
        elif name == "DURATION":
            event.length = parse_duration(value)
        elif name == "RRULE":
            event.rule = parse_rule(value)
        elif name == "EXDATE":
            event.exceptions.update(map(parse_stamp, value.split(",")))


def add_months(moment: datetime, months: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    # BUG short_month: the day may not exist in the new month
    return moment.replace(year=year, month=month + 1)


def advance(moment: datetime, rule: Rule) -> datetime:
    if rule.frequency in MONTHS:
        return add_months(moment, MONTHS[rule.frequency] * rule.interval)
    return moment + STEPS[rule.frequency] * rule.interval


def repeats(event: Event, rule: Rule) -> Iterator[datetime]:
    moment = event.start
    while moment <= rule.until:
        wanted = not rule.weekdays or moment.weekday() in rule.weekdays
        if wanted and moment not in event.exceptions:
            yield moment
        moment = advance(moment, rule)


def occurrences(event: Event) -> list[tuple[datetime, datetime]]:
    starts = islice(repeats(event, event.rule), event.rule.count) if event.rule else [event.start]
    return [(start, start + event.length) for start in starts]


def agenda(text: str) -> list[tuple[datetime, datetime, str]]:
    return sorted(
        (start, end, event.summary)
        for event in parse_events(text)
        for start, end in occurrences(event)
    )


def target(data):
    with contextlib.suppress(CalendarError):
        agenda(data.decode("utf-8", "replace"))
