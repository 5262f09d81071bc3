"""Five planted bugs that need a sequence of calls."""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule
from planted import PlantedBug


class LruCache:
    def __init__(self, capacity):
        self.capacity = capacity
        self.entries = {}
        self.pinned = set()

    def get(self, key):
        if key in self.entries:
            self.entries[key] = self.entries.pop(key)
        return self.entries.get(key)

    def put(self, key, value):
        self.entries.pop(key, None)
        self.entries[key] = value
        if len(self.entries) > self.capacity:
            oldest = next(iter(self.entries))
            if oldest in self.pinned:
                # Eviction does not skip pinned entries.
                raise PlantedBug("sequences:CacheMachine")
            del self.entries[oldest]

    def pin(self, key):
        if key in self.entries:
            self.pinned.add(key)


class CacheMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cache = LruCache(3)

    @rule(key=st.integers(0, 7))
    def get(self, key):
        self.cache.get(key)

    @rule(key=st.integers(0, 7), value=st.integers())
    def put(self, key, value):
        self.cache.put(key, value)

    @rule(key=st.integers(0, 7))
    def pin(self, key):
        self.cache.pin(key)


class Ledger:
    FEE = 175

    def __init__(self):
        self.balance = 0
        self.held = 0

    def deposit(self, cents):
        self.balance += cents

    def hold(self, cents):
        if cents <= self.balance - self.held:
            self.held += cents

    def settle(self):
        self.balance -= self.held
        self.held = 0

    def withdraw(self, cents):
        available = self.balance - self.held
        if cents + self.FEE > available:
            return
        if self.held and cents >= 1000 and cents + self.FEE == available:
            # An emptied account is closed, although a hold is still to be settled.
            raise PlantedBug("sequences:LedgerMachine")
        self.balance -= cents + self.FEE


class LedgerMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.ledger = Ledger()

    @rule(cents=st.integers(1, 1_000_000))
    def deposit(self, cents):
        self.ledger.deposit(cents)

    @rule(cents=st.integers(1, 1_000_000))
    def hold(self, cents):
        self.ledger.hold(cents)

    @precondition(lambda self: self.ledger.held)
    @rule()
    def settle(self):
        self.ledger.settle()

    @rule(cents=st.integers(1, 1_000_000))
    def withdraw(self, cents):
        self.ledger.withdraw(cents)


class Mailbox:
    def __init__(self):
        self.folders = {"INBOX": 0}
        self.selected = None

    def create(self, name):
        self.folders.setdefault(name, 0)

    def select(self, name):
        self.selected = name if name in self.folders else None

    def append(self):
        if self.selected is not None:
            self.folders[self.selected] += 1

    def delete(self, name):
        if name == "INBOX" or name not in self.folders:
            return
        if name == "Trash" and self.folders[name]:
            # The messages are moved to the very folder that is being deleted.
            raise PlantedBug("sequences:MailboxMachine")
        if messages := self.folders.pop(name):
            bin_name = "Trash" if "Trash" in self.folders else "INBOX"
            self.folders[bin_name] += messages
        if self.selected == name:
            self.selected = None


class MailboxMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.mailbox = Mailbox()

    @rule(name=st.text(min_size=1, max_size=12))
    def create(self, name):
        self.mailbox.create(name)

    @rule(name=st.text(min_size=1, max_size=12))
    def select(self, name):
        self.mailbox.select(name)

    @rule()
    def append(self):
        self.mailbox.append()

    @rule(name=st.text(min_size=1, max_size=12))
    def delete(self, name):
        self.mailbox.delete(name)


class RingBuffer:
    def __init__(self):
        self.capacity = 4096
        self.head = 0
        self.used = 0

    def write(self, count):
        self.used += min(count, self.capacity - self.used)

    def read(self, count):
        count = min(count, self.used)
        self.used -= count
        self.head = (self.head + count) % self.capacity if self.used else 0

    def resize(self, capacity):
        if capacity < self.used:
            return
        wrapped = self.head + self.used > self.capacity
        if wrapped and capacity == self.used and capacity < self.capacity - 256:
            # Shrinking to fit joins the two halves in place, and one overwrites the other.
            raise PlantedBug("sequences:RingMachine")
        self.capacity, self.head = capacity, 0


class RingMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.ring = RingBuffer()

    @rule(count=st.integers(0, 8192))
    def write(self, count):
        self.ring.write(count)

    @rule(count=st.integers(0, 8192))
    def read(self, count):
        self.ring.read(count)

    @rule(capacity=st.integers(1024, 65_536))
    def resize(self, capacity):
        self.ring.resize(capacity)


class Subscription:
    TRANSITIONS = (
        ("new", "start_trial", "trial"),
        ("new", "pay", "active"),
        ("trial", "pay", "active"),
        ("active", "pause", "paused"),
        ("paused", "resume", "active"),
        ("active", "decline", "overdue"),
        ("overdue", "pay", "active"),
    )

    def __init__(self):
        self.state, self.plan, self.credit = "new", 1, None
        self.had_trial = False

    def handle(self, event):
        targets = [to for at, on, to in self.TRANSITIONS if (at, on) == (self.state, event)]
        if not targets:
            # An event out of turn, or a cancellation, ends the subscription.
            self.__init__()
            return
        if self.state == "overdue" and self.had_trial and self.credit == self.plan:
            # The credit is priced from the plan's first invoice, which a trial lacks.
            raise PlantedBug("sequences:SubscriptionMachine")
        self.state = targets[0]
        self.had_trial |= self.state == "trial"

    def change_plan(self, plan):
        if self.state == "paused" and plan > self.plan:
            self.credit, self.plan = self.plan, plan
        elif self.state == "active":
            self.plan = plan


class SubscriptionMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.subscription = Subscription()

    @rule(event=st.sampled_from(["start_trial", "pay", "pause", "resume", "decline", "cancel"]))
    def handle(self, event):
        self.subscription.handle(event)

    @rule(plan=st.integers(1, 5))
    def change_plan(self, plan):
        self.subscription.change_plan(plan)
