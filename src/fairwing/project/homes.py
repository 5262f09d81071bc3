"""Keeps each campaign with the harness that made it, whatever the project's targets are named."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fairwing.errors import SetupError
from fairwing.store.campaigns import campaigns_under
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import Folder, identity_of, locked, suffixed
from fairwing.targets.target import Target


class _Stored(NamedTuple):
    identity: str | None
    is_owned: bool  # False: it was made by fuzzing one target
    open_findings: int


def settle(out: Path, targets: Mapping[str, Target], names: Collection[str]) -> Iterator[str]:
    """Gives each of these targets its own campaign, or none. `names` has all the project's.

    Yields what the user should know.
    """
    stored = {at.name: each for at in campaigns_under(out) if (each := _read(at))}
    homeless = {
        name: target
        for name, target in targets.items()
        if name not in stored or stored[name].identity != _identity(target)
    }
    sought = set(map(_identity, homeless.values()))
    for name, target in homeless.items():
        found = stored.get(name)
        if found and found.identity and (found.identity in sought or _is_anothers(found, target)):
            aside = suffixed(name, found.identity)
            while (out / aside).exists():
                aside += "+"
            _move(out / name, out / aside)
            stored[aside] = stored.pop(name)
            yield f"{out / name} was the campaign of {found.identity}, which is now in {aside}"
    for name, target in homeless.items():
        spare = (at for at, each in stored.items() if each.is_owned and at not in names)
        earlier = next((at for at in spare if stored[at].identity == _identity(target)), None)
        if earlier and not (out / name).exists():
            _move(out / earlier, out / name)
            del stored[earlier]
            yield f"{name} goes on with the campaign of {earlier}, which had the same harness"
    for name, each in stored.items():
        if name not in names and each.open_findings:
            yield (
                f"{name} is no target of this project, so its open findings were not checked. "
                f"To drop them, delete {out / name}"
            )


def _identity(target: Target) -> str:
    return identity_of(target.path) + target.part


def _is_anothers(found: _Stored, target: Target) -> bool:
    """A project keeps its campaign through an edit, unless a bug could then pass for fixed."""
    assert found.identity
    files = target.path, *target.files
    if found.identity in (identity_of(file) + target.part for file in files):
        return False
    has_moved = not Path(found.identity.partition(":")[0]).exists()
    return not has_moved and (bool(found.open_findings) or not found.is_owned)


def _read(path: Path) -> _Stored | None:
    try:
        with Folder(path, writable=False) as folder:
            fact, live = folder.database.fact, FindingFiles(folder).listed()
            return _Stored(
                fact("target"), bool(fact("is of a project")), sum(not at.fixed for at in live)
            )
    except SetupError:  # its own run says what is wrong, or mends it
        return None


def _move(old: Path, new: Path) -> None:
    """A campaign keeps builds, and names them in the commands that replay its findings."""
    before, after = f"{old.resolve()}/", f"{new.resolve()}/"
    with Folder(old, writable=True) as folder:
        database = folder.database
        replay: Sequence[str] = database.fact("replay") or []
        database.set_fact("replay", [word.replace(before, after) for word in replay])
        for key, row in database.findings().items():
            if row.get("build"):
                database.set_finding(key, row | {"build": row["build"].replace(before, after)})
        database.commit()
    lock = locked(old)
    try:
        old.rename(new)
    finally:
        os.close(lock)
