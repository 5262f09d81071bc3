"""Real Ray nodes. Each scenario runs in a network namespace, from which nothing else can be reached."""

import socket
import subprocess
import sys
import threading
import types
from pathlib import Path

import pytest
from support import ASAN, fuzz, harness, needs_namespaces, wait_until

from fairwing import installation
from fairwing.cluster import connection
from fairwing.cluster.bundle import pack
from fairwing.cluster.node import Delivery, Node, Orders
from fairwing.errors import SetupError
from fairwing.options import FuzzOptions, TargetOptions
from fairwing.targets.harness import Harness
from fairwing.targets.python import PythonTarget
from fairwing.worker.limits.time_limits import TimeLimits

# Loopback, and a second address that a careless listener could choose.
NETWORK = "ip link set lo up && ip link add v0 type veth peer name v1 && ip address add 192.0.2.1/24 dev v0 && ip link set v0 up && ip link set v1 up"


@needs_namespaces
@pytest.mark.parametrize("scenario", ["three_nodes", "local"])
def test_a_scenario(scenario):
    script = Path(__file__).with_name("scenarios.py")
    # As the first process of its own namespace, so that no node outlives it.
    isolated = [
        "unshare",
        "--map-root-user",
        "--net",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
    ]
    command = [*isolated, "sh", "-c", f'{NETWORK} && "$@"', "sh", sys.executable, script, scenario]
    result = subprocess.run(command, capture_output=True, text=True, timeout=240)
    print(result.stdout)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]


def test_an_address_that_is_no_cluster_is_refused(build):
    target = build(harness(""))
    assert "is not an address" in fuzz(target, "--cluster", "nowhere", expect=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        threading.Thread(
            target=lambda: server.accept()[0].sendall(b"HTTP/1.1 400 no\r\n\r\n")
        ).start()
        assert "no Ray cluster answers" in fuzz(target, "--cluster", address, expect=2).stderr
    assert "Connection refused" in fuzz(target, "--cluster", address, expect=2).stderr
    assert not Path("out").exists()


def test_another_version_of_ray_is_named(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("Version mismatch: The cluster was started with:\n    Ray: 2.1.0")

    stand_in = types.SimpleNamespace(init=refuse)
    monkeypatch.setitem(sys.modules, "ray", stand_in)
    with pytest.raises(SetupError, match=r"(?s)other versions of Ray.*Ray: 2\.1\.0"):
        connection._join("auto")


def test_a_missing_extra_is_named(build):
    Path("sitecustomize.py").write_text("import sys; sys.modules['ray'] = None")
    result = fuzz(build(harness("")), "--cluster", "local", env={"PYTHONPATH": "."}, expect=2)
    assert "pip install '.[cluster]'" in result.stderr


def test_another_processor_is_named(build):
    bundle = pack(Harness(build(harness(""))), [])
    object.__setattr__(bundle, "machine", "riscv64")
    with pytest.raises(SetupError, match="built for riscv64"):
        bundle.unpack(Path("node"))


def test_python_code_travels_with_its_packages_and_nothing_else():
    for name in (
        "t.py",
        "helper.py",
        "pack/__init__.py",
        "pack/data/table.json",
        "notes.txt",
        ".venv/x.py",
        "other/y.py",
    ):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    bundle = pack(PythonTarget.recognise([Path("t.py:f")], TargetOptions()), [])
    assert sorted(bundle.files) == [
        "code/helper.py",
        "code/pack/__init__.py",
        "code/pack/data/table.json",
        "code/t.py",
    ]


def test_a_node_gives_up_on_a_harness_that_works_only_once(build):
    source = harness('static int calls; if (calls++) return 0;\nif (size > 3) sink = puts("");')
    node, orders = Node(), Orders(installation.release(), FuzzOptions(seed=1), [], TimeLimits(10))
    assert node.start([pack(Harness(build(source)), [])], orders) is None
    problem = wait_until(lambda: node.exchange(Delivery(executions=1 << 40)).problem)
    assert "nothing was tested" in problem


def test_a_node_checks_its_inputs_and_names_the_drivers_build(build):
    source = harness('if (STARTS("bug")) sink = data[size];')
    builds = [Harness(build(source)), Harness(build(source, ASAN))]
    bundles = [pack(each, []) for each in builds]
    node, orders = (
        Node(),
        Orders(installation.release(), FuzzOptions(seed=1), [], TimeLimits(10)),
    )
    assert node.start(bundles, orders) is None
    (failure,) = wait_until(lambda: node.exchange(Delivery([b"bug"], executions=100)).failures)
    node.exchange(Delivery(is_last=True))
    assert failure.build == builds[1].path
    assert f"({builds[1].path}+0x" in failure.output
