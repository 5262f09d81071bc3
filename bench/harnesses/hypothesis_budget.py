"""A plugin for pytest that runs each Hypothesis test for a time, or for a number of examples.

With BUDGET_SECONDS it writes the numbers to BUDGET_FILE. Without, it reads them from there.
"""

import json
import os
import time
from pathlib import Path

import hypothesis
import pytest
from hypothesis.core import StateForActualGivenExecution as State

seconds, file = float(os.environ.get("BUDGET_SECONDS", 0)), Path(os.environ["BUDGET_FILE"])
limits = {} if seconds else json.loads(file.read_text())
counts = {}


@pytest.fixture(autouse=True)
def budget(request, monkeypatch):
    name, run_engine, execute_once = request.node.nodeid, State.run_engine, State.execute_once
    deadline = time.monotonic() + seconds / len(request.session.items)

    def without_end(state):
        state.settings = hypothesis.settings(
            state.settings,
            max_examples=10**9,
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        run_engine(state)

    def counted(state, *arguments, **keywords):
        count = counts.get(name, 0)
        if time.monotonic() > deadline if seconds else count >= limits.get(name, 0):
            pytest.skip("its budget is spent")
        counts[name] = count + 1
        return execute_once(state, *arguments, **keywords)

    monkeypatch.setattr(State, "run_engine", without_end)
    monkeypatch.setattr(State, "execute_once", counted)


def pytest_sessionfinish():
    if seconds:
        file.write_text(json.dumps(counts))
