"""Builds the two sides of --against."""

import contextlib
import dataclasses
import itertools
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fairwing.binary import elf
from fairwing.compiler.build import HOOK_FLAGS
from fairwing.errors import SetupError
from fairwing.library.build.workshop import folder_for
from fairwing.model.changes import FileChange
from fairwing.model.sequences import head_of
from fairwing.oracles.sides import HasNoOtherSideError, side_for
from fairwing.scratch import scratch_folder
from fairwing.targets.function import FunctionTarget
from fairwing.targets.library import BuiltLibrary
from fairwing.targets.native import NativeTarget
from fairwing.targets.python import PythonTarget
from fairwing.targets.sources import Sources
from fairwing.targets.target import Target
from fairwing.worker.worker import Worker


@dataclass
class Comparison:
    ours: Target  # both are built
    theirs: Target
    name: str  # of the other side, as the user gave it
    word: str  # that names it in any folder, and at any later time
    changes: Sequence[FileChange]  # on our side
    recipe: dict[str, Any] | None  # of ours, if its harness was written for the comparison
    # The heads of an API's calls that the sides lack or read differently. They mean nothing alike.
    unlike_calls: Collection[bytes] = ()
    has_compared: bool = False  # whether any input has given a result

    def can_compare(self, data: bytes) -> bool:
        return not any(head in data for head in self.unlike_calls)

    @property
    def why_nothing_was_compared(self) -> str:
        if isinstance(self.ours, PythonTarget):
            return "the target returned only None. Have it return what is to be compared"
        return "the harness observed no result. Have it call fairwing_observe(bytes, size)"


@contextlib.contextmanager
def compared(
    named: Target,
    builds: Sequence[Target],
    busy: Callable[[str], None],
    note: Callable[[str], None],
) -> Iterator[Comparison]:
    name = named.options.against or ""
    with contextlib.ExitStack() as cleanup:
        scratch = cleanup.enter_context(scratch_folder()).resolve() / "tree"
        # A library's build is cached by its folder, which is another each time.
        cleanup.callback(shutil.rmtree, folder_for(scratch), ignore_errors=True)
        side = side_for(named, name, scratch, note)
        ours = next((each for each in builds if each.is_plain), builds[0])
        errors = []
        for our_side, their_side in _pairs(named, side.attempts, ours):
            try:
                theirs = cleanup.enter_context(their_side.built(lambda at: busy(f"{name}: {at}")))
                with Worker(theirs) as worker:
                    worker.start()
                ours = cleanup.enter_context(our_side.built(busy))
                break
            except SetupError as error:
                errors.append(error)
        else:
            raise HasNoOtherSideError(f"--against {name} cannot be run: {errors[0]}")
        _refuse_todays_code(theirs, side.changes, name)
        shown = name[:12] if re.fullmatch(r"[0-9a-f]{13,}", name) else name
        if unlike := _unlike_calls(ours, theirs):
            names = ", ".join(sorted(set(unlike.values())))
            note(f"these are not compared, as {shown} lacks or declares them otherwise: {names}")
        heads, recipe = [*map(head_of, unlike)], None
        if isinstance(our_side, FunctionTarget):
            recipe = dataclasses.replace(our_side, options=named.options).recipe()
        yield Comparison(ours, theirs, shown, side.word, side.changes, recipe, heads)


def _unlike_calls(ours: Target, theirs: Target) -> dict[str, str]:
    """The name of each, by its key."""
    if not (isinstance(ours, BuiltLibrary) and isinstance(theirs, BuiltLibrary)):
        return {}
    calls = [each.learnt.api.calls for each in (ours, theirs)]
    one, other = (
        {
            (call.key, *((at.role, at.width, at.kind, at.mask, *at.constants) for at in call.slots))
            for call in each
        }
        for each in calls
    )
    keys = {key for key, *_ in one ^ other}
    return {call.key: call.name for each in calls for call in each if call.key in keys}


def _refuse_todays_code(theirs: Target, changes: Sequence[FileChange], name: str) -> None:
    """An absolute path may lead the other side's build to it, and then nothing would differ."""
    records = elf.source_records(theirs.path) if isinstance(theirs, NativeTarget) else ()
    built = {os.path.realpath(each["file"]) for each in records if "file" in each}
    if changed := next((at for at in changes if at.path in built and at.lines is not None), None):
        raise SetupError(
            f"--against {name} was built with today's {changed.name}, which has changed. Name that "
            "file by a relative path wherever it is included"
        )


def _pairs(named: Target, attempts: Sequence[Target], built: Target) -> Iterator[Sequence[Target]]:
    """Our side and theirs, to be tried in turn. Sources are built alike on both.

    They get hooks, so that fresh memory can be zeroed and what was never set is no difference.
    """
    for is_plain, other in itertools.product((True, False), attempts):  # they may call a sanitizer
        if not (isinstance(named, Sources) and isinstance(other, Sources)):
            yield from [(built, other)] * is_plain
            continue
        sides = [each.plain() if is_plain else each for each in (named, other)]
        sides = [each.with_options(cflags=(*each.options.cflags, *HOOK_FLAGS)) for each in sides]
        ours, theirs = sides
        if isinstance(ours, FunctionTarget) and isinstance(theirs, FunctionTarget):
            sides = [dataclasses.replace(each, sides=(ours, theirs)) for each in (ours, theirs)]
        yield sides
