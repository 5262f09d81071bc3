"""Keeps the code that is run for learning from reaching outside its process."""

import sys
from typing import Any

_REACHING = {
    **dict.fromkeys(["subprocess.Popen", "os.system", "os.exec", "os.fork"], "starts a process"),
    **dict.fromkeys(["os.posix_spawn", "os.spawn", "webbrowser.open"], "starts a process"),
    **dict.fromkeys(["socket.connect", "socket.bind", "socket.getaddrinfo"], "uses the network"),
    "socket.sendto": "uses the network",
    **dict.fromkeys(["os.kill", "os.killpg"], "sends a signal"),
    "builtins.input": "waits for a person",
}
_CHANGING = {
    **dict.fromkeys(["os.remove", "os.rmdir", "os.rename", "shutil.rmtree"], "removes files"),
    "os.chdir": "changes the current folder",
}


class Outside(BaseException):
    """It says what the code was about to do."""


def forbid(may_change_files: bool) -> None:
    """For good. Confinement is the guard; this only saves time, and says why."""
    events = _REACHING if may_change_files else _REACHING | _CHANGING

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event in events:
            raise Outside(events[event])
        if event == "open" and not may_change_files and isinstance(arguments[0], int):
            raise TypeError("a descriptor is no path")  # it would close one of the worker's

    sys.dont_write_bytecode = True  # or a late import would pass for a change of files
    sys.addaudithook(watch)
