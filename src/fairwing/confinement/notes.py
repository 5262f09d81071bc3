"""What to tell the user of a target's attempts to reach outside, and of the option for each."""

import os
from collections.abc import Iterable, Sequence

from fairwing.terminal import command_line

Attempt = tuple[str, str]  # the launcher's topic, and what the target tried it on

REFUSALS = ("refused", "unmoved", "unreached", "process")
TOPICS = ("withheld", "absorbed", *REFUSALS)
_MOST_NAMED = 3


def notes_on(attempts: Iterable[Attempt]) -> dict[str, str]:
    """By topic."""
    named: dict[str, list[str]] = {}
    for topic, what in dict.fromkeys(attempts):
        named.setdefault(topic, []).append(what)
    return {topic: _note(topic, named[topic]) for topic in TOPICS if topic in named}


def _note(topic: str, things: Sequence[str]) -> str:
    if topic == "withheld":
        return (
            f"the target does not get variables that look like credentials: {', '.join(things)}. "
            "To pass one on, use --env NAME"
        )
    listing = ", ".join(map(_short, things[:_MOST_NAMED]))
    if len(things) > _MOST_NAMED:
        listing += ", ..."
    if topic == "unreached":
        return f"the target was kept from reaching {listing}. To allow that, pass --network"
    if topic == "process":
        return (
            f"the target was kept from signalling or controlling {listing}, which it did not "
            "start. To allow that, pass --unconfined"
        )
    option = command_line(["--writable", _short(_to_allow(things[0]))])
    if topic == "absorbed":
        return (
            f"the target's changes to {listing} are thrown away, and your files stay as they are. "
            f"To keep them, pass {option}"
        )
    verb = "move" if topic == "unmoved" else "change"
    return (
        f"the target was not allowed to {verb} {listing}, so it may fail or test less than it "
        f"should. Have it use $TMPDIR, or let it change the real files with {option}"
    )


def _to_allow(path: str) -> str:
    """A file can be replaced or removed only through its folder."""
    if path.startswith("/dev/") and os.path.exists(path):
        return path
    while not os.path.isdir(path := os.path.dirname(path)) and path:
        pass
    return path


def _short(thing: str) -> str:
    relative = os.path.relpath(thing) if thing.startswith("/") else thing
    return thing if relative.startswith(("..", "-")) else relative
