"""Runs one entry point of typed/ under a peer. Its status is 1 if the planted bug was set off.

Usage: typed_peers.py hypothesis|atheris MODULE:NAME SECONDS SEED
"""

import importlib
import os
import sys
import time

import hypothesis
from hypothesis import stateful

peer, entry, seconds, seed = sys.argv[1:]
module_name, name = entry.split(":")
settings = hypothesis.settings(
    max_examples=10**9,
    database=None,
    deadline=None,
    phases=[hypothesis.Phase.explicit, hypothesis.Phase.generate, hypothesis.Phase.target],
    suppress_health_check=list(hypothesis.HealthCheck),
)
if peer == "atheris":
    import atheris

    with atheris.instrument_imports():
        module = importlib.import_module(module_name)
else:
    module = importlib.import_module(module_name)

test = getattr(module, name)
if isinstance(test, type):
    test = stateful.get_state_machine_test(test, settings=settings)
elif not hypothesis.is_hypothesis_test(test):
    test = hypothesis.given(...)(test)
test._hypothesis_internal_use_settings = settings
test._hypothesis_internal_use_seed = int(seed)
inner, deadline = test.hypothesis.inner_test, time.monotonic() + float(seconds)


@hypothesis.internal.reflection.proxies(inner)
def watched(*arguments, **keywords):
    if time.monotonic() > deadline:
        os._exit(0)
    try:
        inner(*arguments, **keywords)
    except module.PlantedBug:
        os._exit(1)


test.hypothesis.inner_test = watched
if peer == "atheris":
    # Hypothesis rejects an input that is too short, so libFuzzer must not start with short ones.
    flags = [f"-seed={seed}", f"-max_total_time={seconds}", "-len_control=0", "-max_len=4096"]
    atheris.Setup([sys.argv[0], *flags, "-use_value_profile=1"], test.hypothesis.fuzz_one_input)
    atheris.Fuzz()
test()
