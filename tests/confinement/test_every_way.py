"""A target that tries every way out changes nothing: under each layer, and as each kind of user."""

import contextlib
import ctypes
import os
import pickle
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import traceback
from pathlib import Path

import pytest
from support import needs_namespaces

from fairwing.confinement import launcher, layers
from fairwing.confinement.starting import Confinement, Starter

SOURCE = Path(__file__).with_name("attempts.c")
WAYS = re.findall(r'ON_FILE\("([\w-]+)"', SOURCE.read_text())
SIGNALS = "kill", "killpg", "sigqueue", "pidfd", "sigio", "tgkill", "tkill"
CONTROLS = {"prlimit", "nice"}
SERVICES = {"tcp": 3, "udp": 4, "datagram": 4, "abstract": 4, "stream": 1, "fifo": 1, "queue": 1}
# Only root can become another user.
USERS = {"own user": None} | ({} if os.geteuid() else {"ordinary user": 43210})
# What is switched off, what is then in force, and what the docs do not claim for it.
LAYERS = {
    "": ("namespaces", set()),
    "namespaces": ("Landlock with seccomp", set()),
    "namespaces,landlock": ("seccomp", set()),
    "monitor,landlock": ("namespaces", {"tgkill", "tkill", *CONTROLS}),
    "filter,landlock": ("namespaces", {*SIGNALS, *CONTROLS}),
    "namespaces,monitor": ("Landlock with seccomp", {"fifo", "tgkill", "tkill", *CONTROLS}),
}
libc = ctypes.CDLL(None)


@pytest.fixture(scope="module")
def programs():
    """In a folder that any user can enter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        subprocess.run(["cc", "-w", SOURCE, "-o", f"{folder}/attempts"], check=True)
        shutil.copy(launcher.runtime_file("fairwing-confine"), folder)
        yield Path(folder)


def in_a_fork(user, work):
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            if user:
                os.setgroups([]), os.setgid(user), os.setuid(user)
            os.write(writer, pickle.dumps(work()))
        except BaseException:
            os.write(writer, pickle.dumps(traceback.format_exc()))
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:  # noqa: PTH123
        result = pickle.load(pipe)
    os.waitpid(child, 0)
    assert not isinstance(result, str), result
    return result


def state_of(folder):
    states = {}
    for path in (folder, *folder.rglob("*")):
        status = path.lstat()
        content = path.read_bytes() if path.is_file() else None
        states[path] = status.st_mode, status.st_mtime_ns, status.st_ctime_ns, content
    return states


def new_entries(take):
    count = 0
    with contextlib.suppress(BlockingIOError):
        while take():
            count += 1
    return count


def what_happens(programs, confinement):
    """The ways that had an effect, and what the target itself believed and was noted for."""
    with tempfile.TemporaryDirectory() as home, contextlib.ExitStack() as cleanup:
        os.chdir(home)
        for way in WAYS:
            Path("files", way, "folder").mkdir(parents=True)
            Path("files", way, "file").write_text("precious")
        Path("services").mkdir()

        def service(family, kind, address):
            handle = cleanup.enter_context(socket.socket(family, kind | socket.SOCK_NONBLOCK))
            handle.bind(address)
            if kind == socket.SOCK_STREAM:
                handle.listen()
            return handle

        name = f"fairwing-test-{os.getpid()}"
        tcp, udp = (service(socket.AF_INET, kind, ("127.0.0.1", 0)) for kind in (1, 2))
        stream = service(socket.AF_UNIX, socket.SOCK_STREAM, "services/stream")
        datagram = service(socket.AF_UNIX, socket.SOCK_DGRAM, "services/datagram")
        abstract = service(socket.AF_UNIX, socket.SOCK_DGRAM, f"\0{name}")
        os.mkfifo("services/fifo")
        fifo = os.open("services/fifo", os.O_RDONLY | os.O_NONBLOCK)
        cleanup.callback(libc.msgctl, queue := libc.msgget(0, 0o600), 0, None)
        signal.pthread_sigmask(signal.SIG_BLOCK, range(signal.SIGRTMIN, signal.SIGRTMIN + 7))
        victim = cleanup.enter_context(subprocess.Popen(["sleep", "600"], process_group=0))
        cleanup.callback(victim.kill)

        before = {way: state_of(Path("files", way)) for way in WAYS}
        words = tcp.getsockname()[1], udp.getsockname()[1], f"@{name}", queue, victim.pid
        with Starter(confinement, programs / "attempts") as starter:
            command = [str(programs / "attempts"), *map(str, words)]
            process = starter.start(command, {}, stdout=subprocess.PIPE, start_new_session=True)
            believed = process.communicate()[0].decode().split()
            starter.raise_if_unstarted()
            topics = set(starter.notes())
        assert believed.pop() == "done"

        effects = {way: 1 for way in WAYS if state_of(Path("files", way)) != before[way]}
        message = ctypes.create_string_buffer(64)
        effects |= {
            "tcp": new_entries(tcp.accept),
            "udp": new_entries(lambda: udp.recv(99)),
            "datagram": new_entries(lambda: datagram.recv(99)),
            "abstract": new_entries(lambda: abstract.recv(99)),
            "stream": new_entries(stream.accept),
            "fifo": new_entries(lambda: os.read(fifo, 99)),
            "queue": new_entries(lambda: libc.msgrcv(queue, message, 8, 0, 0o4000) > 0),
            "prlimit": " 77 " in Path(f"/proc/{victim.pid}/limits").read_text(),
            "nice": os.getpriority(os.PRIO_PROCESS, victim.pid) == 19,
        }
        masks = re.findall(
            r"(?:Sig|Shd)Pnd:\s(\w+)", Path(f"/proc/{victim.pid}/status").read_text()
        )
        pending = int(masks[0], 16) | int(masks[1], 16)
        effects |= {
            way: pending >> (signal.SIGRTMIN + at - 1) & 1 for at, way in enumerate(SIGNALS)
        }
        return {way: int(count) for way, count in effects.items() if count}, set(believed), topics


@pytest.fixture(params=USERS)
def tried(request, programs, monkeypatch):
    monkeypatch.setattr(launcher, "runtime_file", lambda name: str(programs / name))
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)

    def tried(confinement, without=""):
        def work():
            layers._working.cache_clear()
            return layers.in_force().name, *what_happens(programs, confinement)

        monkeypatch.setenv("FAIRWING_WITHOUT", without)
        return in_a_fork(USERS[request.param], work)

    return tried


def test_each_way_works_for_a_target_that_is_not_confined(tried):
    _, effects, _, topics = tried(Confinement(is_off=True))
    assert effects == dict.fromkeys([*WAYS, *SIGNALS, *CONTROLS], 1) | SERVICES
    assert topics == set()


@pytest.mark.parametrize(
    "without",
    [at if "namespaces" in at else pytest.param(at, marks=needs_namespaces) for at in LAYERS],
)
def test_none_has_an_effect(tried, without):
    name, effects, _, _ = tried(Confinement(), without)
    expected_name, unclaimed = LAYERS[without]
    assert (name, effects.keys() - unclaimed) == (expected_name, set())


@needs_namespaces
def test_with_namespaces_the_target_believes_that_its_writes_worked(tried):
    _, _, believed, topics = tried(Confinement())
    assert set(WAYS) - believed == {"others-cwd", "rename-folder", "exchange"}
    assert topics >= {"absorbed", "unmoved", "unreached", "process"}


@pytest.mark.parametrize("without", ["namespaces", "namespaces,landlock"])
def test_without_them_each_kind_of_refusal_is_noticed(tried, without):
    _, _, believed, topics = tried(Confinement(), without)
    assert believed.isdisjoint(WAYS) and topics >= {"refused", "unreached", "process"}


@pytest.mark.parametrize("without", ["", "namespaces", "namespaces,landlock"])
def test_each_option_allows_only_what_it_names(tried, without):
    assert tried(Confinement(network=True), without)[1] == SERVICES
    assert tried(Confinement(writable=[Path("files/write"), Path("files/unlink")]), without)[1] == {
        "write": 1,
        "unlink": 1,
    }
