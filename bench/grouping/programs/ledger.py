"""Keeps the books from a journal with one directive a line."""

import contextlib
import datetime
import functools
import re
import shlex
from collections import defaultdict
from fractions import Fraction

AMOUNT = re.compile(r"(-?[0-9]{1,12}(?:\.[0-9]{1,4})?)([A-Z]{3})?")
BASE = "EUR"


class JournalError(Exception):
    """The journal is at fault."""


def arguments(least, most):
    def decorate(method):
        @functools.wraps(method)
        def wrapper(self, *words):
            if not least <= len(words) <= most:
                raise JournalError(f"wrong number of arguments to {method.__name__}")
            return method(self, *words)

        return wrapper

    return decorate


def parse_date(text):
    # BUG date_error: ValueError is let out
    return datetime.datetime.strptime(text, "%Y-%m-%d").date()


def parse_amount(text):
    match = AMOUNT.fullmatch(text)
    if not match:
        raise JournalError(f"bad amount {text}")
    return Fraction(match[1]), match[2] or BASE


def share(total, parts):
    return total / parts


class Ledger:
    def __init__(self):
        self.rates = {BASE: Fraction(1)}
        self.aliases = {}
        self.postings = defaultdict(list)
        self.closed = {}
        self.today = None
        self.notes = []

    def execute(self, line):
        try:
            words = shlex.split(line, comments=True)
        except ValueError as error:
            raise JournalError(str(error)) from error
        if words:
            handler = getattr(self, f"do_{words[0]}", None)
            if handler is None:
                raise JournalError(f"unknown directive {words[0]}")
            handler(*words[1:])

    def account(self, name):
        while name in self.aliases:
            name = self.aliases[name]
        return name

    def value(self, text):
        number, currency = parse_amount(text)
        return number * self.rates[currency]  # BUG unknown_currency: there may be no rate

    def balance(self, name):
        return sum(self.postings[self.account(name)], Fraction(0))

    def post(self, name, value):
        name = self.account(name)
        # BUG no_date: today is None until the first date directive
        if name in self.closed and self.today > self.closed[name]:
            raise JournalError(f"{name} is closed")
        self.postings[name].append(value)

    @arguments(1, 1)
    def do_date(self, text):
        self.today = parse_date(text)

    @arguments(2, 2)
    def do_close(self, name, text):
        self.closed[self.account(name)] = parse_date(text)

    @arguments(2, 2)
    def do_rate(self, currency, text):
        self.rates[currency] = self.value(text)

    @arguments(2, 2)
    def do_alias(self, name, other):
        self.aliases[name] = other  # BUG alias_cycle: an alias that closes a cycle is accepted

    @arguments(3, 3)
    def do_move(self, text, source, destination):
        value = self.value(text)
        self.post(source, -value)
        self.post(destination, value)

    @arguments(2, 20)  # BUG split_nobody: it needs at least one recipient
    def do_split(self, text, source, *recipients):
        value = self.value(text)
        each = share(value, len(recipients))
        self.post(source, -value)
        for name in recipients:
            self.post(name, each)

    @arguments(1, 1)
    def do_average(self, name):
        count = len(self.postings[self.account(name)])
        # BUG average_empty: the account may have no postings
        self.notes.append((name, share(self.balance(name), count)))

    @arguments(2, 2)
    def do_expect(self, name, text):
        if self.balance(name) != self.value(text):
            raise JournalError(f"the balance of {name} differs")


def target(data):
    ledger = Ledger()
    with contextlib.suppress(JournalError):
        for line in data.decode("latin-1").splitlines():
            ledger.execute(line)
    return ledger.notes
