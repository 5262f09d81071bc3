"""Keeps the campaign, and passes entries and hit counts between the nodes.

The driver runs each entry that it gets, so its folder is an ordinary campaign's, and only entries
that add to that are passed on.
"""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from fairwing import installation
from fairwing.cluster.bundle import pack
from fairwing.cluster.node import Delivery, Node, NodeNews, Orders
from fairwing.engine.engine import Engine
from fairwing.engine.results import HitCounts
from fairwing.errors import SetupError
from fairwing.store.corpus_files import name_of
from fairwing.store.folder import Folder
from fairwing.store.inputs import in_memory

_EXCHANGE_SECONDS = 0.5
_POLL_SECONDS = 0.05
_LAST_EXCHANGE_SECONDS = 1.0
_MEASURE_SECONDS = 1.0  # at a time; what is left is stored as it is
_HURRIED_MEASURE_SECONDS = 0.2


@dataclass(eq=False)
class Link:
    """What the driver knows of one node."""

    name: str
    actor: Any
    reply: Any  # to the call under way, or None
    has_started: bool = False
    next_exchange: float = 0.0
    outbox: dict[str, bytes] = field(default_factory=dict)  # by hash
    hits: HitCounts = field(default_factory=dict)
    executions: int = 0
    allowed: int = 0


class Driver:
    def __init__(self, engine: Engine, folder: Folder) -> None:
        self._engine, self._budget, self._folder = engine, engine.budget, folder
        self._links: list[Link] = []
        self._problems: list[str] = []
        self._sender: Link | None = None  # of the entries that are being measured
        self._unallotted = self._budget.executions_left
        self._measuring_ends = float("inf")

    def run(self) -> None:
        engine = self._engine
        engine.on_entry(self._pass_on)
        try:
            self._start_nodes()
            while self._links and not engine.host.is_over():
                self._call(is_last=False)
                for link, reply in self._new_entries(_POLL_SECONDS):
                    self._receive(link, reply)
                engine.run_submitted(10 * _MEASURE_SECONDS)
                engine.host.attend()
            if not self._links:
                raise SetupError(
                    "no node is left that can run the target. " + "\n".join(self._problems)
                )
            self._finish()
        finally:
            for link in self._links:
                ray.kill(link.actor)

    def _start_nodes(self) -> None:
        engine, plan = self._engine, self._engine.plan
        builds = plan.target, *plan.checks
        bundles = ray.put([pack(each, engine.registries[each.path].modules()) for each in builds])
        alive = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        entries = {name_of(data): data for data in engine.results.inputs()}
        # A head node is often given no CPUs, to keep work off it.
        for node in [each for each in alive if each["Resources"].get("CPU")] or alive:
            orders = Orders(
                installation.release(),
                dataclasses.replace(plan.options, seed=engine.draw_seed()),
                engine.results.tokens(),
                engine.limits,
            )
            place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            actor: Any = ray.remote(Node).options(num_cpus=0, scheduling_strategy=place).remote()
            name = f"{node['NodeManagerAddress']} ({node['NodeID'][:8]})"
            self._links.append(
                Link(name, actor, actor.start.remote(bundles, orders), outbox=dict(entries))
            )

    def _allot(self) -> None:
        """Shares out --runs, and later what a lost node had left."""
        for number, link in enumerate(self._links):
            share = self._unallotted // (len(self._links) - number)
            link.allowed, self._unallotted = link.allowed + share, self._unallotted - share

    def _call(self, is_last: bool, only: Callable[[Link], bool] = lambda link: True) -> None:
        self._allot()
        now = time.monotonic()
        for link in filter(only, self._links):
            if link.reply is None and (is_last or now > link.next_exchange):
                hits = {} if is_last else self._engine.results.hit_counts()
                others = {key: hits[key] - link.hits.get(key, np.uint64(0)) for key in hits}
                delivery = Delivery(list(link.outbox.values()), others, link.allowed, is_last)
                link.outbox, link.next_exchange = {}, now + _EXCHANGE_SECONDS
                link.reply = link.actor.exchange.remote(delivery)

    def _new_entries(self, seconds: float) -> list[tuple[Link, Any]]:
        """Each reply that is there after this long, so that no node waits behind the others."""
        waiting = {link.reply: link for link in self._links if link.reply is not None}
        ready: list[Any] = []
        if not waiting:
            time.sleep(seconds)
            return []
        with contextlib.suppress(KeyboardInterrupt):
            ready, _ = ray.wait(list(waiting), num_returns=len(waiting), timeout=seconds)
        for reply in ready:
            waiting[reply].reply = None
        return [(waiting[reply], reply) for reply in ready]

    def _receive(self, link: Link, reply: Any) -> None:
        try:
            answer = ray.get(reply)
        except RayError as error:
            is_missing = "No module named" in str(error)
            reason = "Fairwing is not installed there" if is_missing else "its process has ended"
            self._lose(link, reason)
            return
        problem = self._take(link, answer) if link.has_started else answer
        if problem:
            self._lose(link, problem)
        elif not link.has_started:
            link.has_started = True
            self._engine.host.note(f"node {link.name} is fuzzing")

    def _lose(self, link: Link, reason: str) -> None:
        self._links.remove(link)
        ray.kill(link.actor)
        self._unallotted += link.allowed - link.executions
        what = "is lost" if link.has_started else "cannot run the target"
        self._problems.append(f"node {link.name} {what}: {reason}")
        if self._links:
            self._engine.host.note(self._problems[-1])

    def _take(self, link: Link, news: NodeNews) -> str | None:
        engine = self._engine
        made, link.executions = news.executions - link.executions, news.executions
        engine.results.add_executions("cluster", made, _EXCHANGE_SECONDS)
        for text in news.notes:
            engine.host.note(f"node {link.name}: {text}")
        for failure in news.failures:
            engine.host.failed(failure)
        self._measure(link, news.entries)
        hits = {key: news.hits[key] for key in engine.results.builds() if key in news.hits}
        engine.results.add_hit_counts(
            {key: hits[key] - link.hits.get(key, np.uint64(0)) for key in hits}
        )
        link.hits |= hits
        return news.problem

    def _measure(self, link: Link, entries: list[bytes]) -> None:
        engine, self._sender = self._engine, link
        seconds = _HURRIED_MEASURE_SECONDS if self._budget.interrupted else _MEASURE_SECONDS
        job = engine.measure([in_memory(f"an entry of {link.name}", data) for data in entries])
        is_done = not entries
        try:
            is_done = is_done or engine.run_aside(
                "cluster", job, min(time.monotonic() + seconds, self._measuring_ends)
            )
        finally:
            self._sender, engine.unloaded = None, 0
            # Ctrl-C abandons whatever takes long, so then there is no telling what was measured.
            for data in () if is_done and not self._budget.interrupted else entries:
                self._folder.write(self._folder.corpus / name_of(data), data)

    def _pass_on(self, data: bytes) -> None:
        name = name_of(data)
        for link in self._links:
            if link is not self._sender:
                link.outbox[name] = data

    def _finish(self) -> None:
        """Fetches every last reply before it spends time on any."""
        seconds = _LAST_EXCHANGE_SECONDS * (1 if self._budget.interrupted else 5)
        deadline = time.monotonic() + seconds
        started = [link for link in self._links if link.has_started]
        untold, replies = set(started), []
        while time.monotonic() < deadline and (untold or any(link.reply for link in started)):
            idle = {link for link in untold if link.reply is None}
            self._call(is_last=True, only=idle.__contains__)
            untold -= idle
            replies += self._new_entries(_POLL_SECONDS)
        self._measuring_ends = time.monotonic() + seconds / 4
        for link, reply in replies:
            if link in self._links and link in started:
                self._receive(link, reply)
