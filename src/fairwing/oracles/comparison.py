"""Gets the two sides of --against ready, without touching the working tree."""

import contextlib
import dataclasses
import importlib.util
import itertools
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from fairwing.abi.source_table import read_source
from fairwing.compiler.build import HOOK_FLAGS
from fairwing.errors import SetupError
from fairwing.model.changes import FileChange
from fairwing.oracles.hunks import changes_between
from fairwing.scratch import scratch_folder
from fairwing.source.outline import SOURCE_SUFFIXES
from fairwing.store.git import Revision
from fairwing.targets.function import FunctionTarget
from fairwing.targets.native import NativeTarget
from fairwing.targets.python import PythonTarget
from fairwing.targets.sources import Sources, is_source
from fairwing.targets.target import Target
from fairwing.worker.worker import Worker

_FUNCTION = re.compile(r"(?:(.*[^:]):)?([^\W\d][\w.]*(?:::\w+)*)", re.DOTALL)
_OBSERVE, _ENTRY = b"fairwing_observe", b"LLVMFuzzerTestOneInput"


class HasNoOtherSideError(SetupError):
    """The option is sound, and this target has no such version: it may be new."""


@dataclass
class Comparison:
    ours: Target  # both are built
    theirs: Target
    name: str  # of the other side, as the user gave it
    word: str  # that names it in any folder, and at any later time
    changes: Sequence[FileChange]  # on our side
    recipe: dict[str, Any] | None  # of ours, if its harness was written for the comparison
    has_compared: bool = False  # whether any input has given a result

    @property
    def why_nothing_was_compared(self) -> str:
        if isinstance(self.ours, PythonTarget):
            return "the target returned only None. Have it return what is to be compared"
        return "the harness observed no result. Have it call fairwing_observe(bytes, size)"


@dataclass
class _Side:
    """The other one, not yet built."""

    attempts: Sequence[Target]  # the first that builds is taken
    word: str
    changes: Sequence[FileChange] = ()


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
        side = _side_for(named, name, scratch, note)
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
        shown = name[:12] if re.fullmatch(r"[0-9a-f]{13,}", name) else name
        recipe = None
        if isinstance(our_side, FunctionTarget):
            recipe = dataclasses.replace(our_side, options=named.options).recipe()
        yield Comparison(ours, theirs, shown, side.word, side.changes, recipe)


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


def _side_for(named: Target, name: str, scratch: Path, note: Callable[[str], None]) -> _Side:
    """A name is a revision before it is anything else, as it is to git."""
    home = named.path.absolute().parent if named.path.exists() else Path.cwd()
    try:
        revision = Revision.named(name, home, "--against")
    except SetupError as error:
        problem = error
    else:
        return _of_revision(named, revision, scratch, note)
    path = Path(name)
    if name and path.is_dir():
        return _of_folder(named, path.resolve(), scratch, note)
    if path.is_file():
        return _of_file(named, path)
    if (match := _FUNCTION.fullmatch(name)) and (side := _of_function(named, *match.groups())):
        return side
    raise SetupError(f"--against {name} is no file, folder or function of this target. {problem}")


def _of_revision(
    named: Target, revision: Revision, tree: Path, note: Callable[[str], None]
) -> _Side:
    name = named.options.against
    if not revision.is_behind_head():
        note(
            f"{name} has commits that this branch lacks, and what they change differs too. To "
            f"leave them out, give --against $(git merge-base {name} HEAD)"
        )
    revision.check_out(tree)
    root = revision.root.resolve()
    attempts = _in_tree(named, root, tree, lambda: revision.add_untracked(tree), note)
    return _Side(attempts, revision.commit[:12], revision.changes(SOURCE_SUFFIXES))


def _in_tree(
    named: Target, root: Path, tree: Path, complete: Callable[[], None], note: Callable[[str], None]
) -> list[Target]:
    """`tree` is ours to write in. `complete` adds the files that belong to neither version."""
    if not isinstance(named, Sources):
        complete()
        return [named.moved(root, tree)]
    name, files = named.options.against, [path.resolve() for path in named.files]
    there = {at: tree / at.relative_to(root) for at in files if at.is_relative_to(root)}
    for path, other in there.items():
        text = read_source(str(path)) if is_source(path) else b""
        is_harness = _ENTRY in text and not isinstance(named, FunctionTarget)
        if is_harness and _OBSERVE not in read_source(str(other)):
            if other.exists():
                note(f"{path.name} observes nothing in {name}, so both sides have today's")
            other.parent.mkdir(parents=True, exist_ok=True)
            other.unlink(missing_ok=True)
            shutil.copy(path, other)
    if isinstance(named, FunctionTarget) and not there.get(files[0], files[0]).exists():
        raise HasNoOtherSideError(
            f"--against {name} has no {named.path}; give the old file as FILE:FUNCTION"
        )
    new = {other for other in there.values() if not other.exists()}
    complete()
    if built := [at for at in there if not at.name.endswith(SOURCE_SUFFIXES) and there[at] in new]:
        raise SetupError(
            f"--against {name} cannot build {built[0]} again, so both sides would have today's. "
            "Give its sources, or give --against a harness that you have built from that version"
        )
    # Code may have moved between files, so the list of sources may have been another.
    whole = named.moved(root, tree)
    old = tuple(path for path in whole.others if path not in new)
    beside = sorted({path for at in there.values() for path in at.parent.iterdir()})
    gone = [at for at in beside if is_source(at) and not (root / at.relative_to(tree)).exists()]
    lists = dict.fromkeys([old, (*old, *gone), whole.others])
    return [dataclasses.replace(whole, others=each) for each in lists]


def _of_folder(named: Target, folder: Path, tree: Path, note: Callable[[str], None]) -> _Side:
    if isinstance(named, PythonTarget):
        moves = tuple(_modules_in(folder, named))
        changes = [at for ours, theirs in moves for at in changes_between(Path(theirs), Path(ours))]
        if not moves:
            raise SetupError(f"--against {folder} has no module or package that the target has")
        return _Side([dataclasses.replace(named, moves=moves)], str(folder), changes)
    files = [path.resolve() for path in named.files]
    roots = sorted({each for path in files for each in path.parents}, reverse=True)

    def shared(root: Path) -> int:
        inside = (path.relative_to(root) for path in files if path.is_relative_to(root))
        return sum((folder / each).is_file() for each in inside) * (root != folder)

    if not isinstance(named, Sources) or not shared(root := max(roots, key=shared)):
        raise SetupError(f"--against {folder} has none of the target's sources")
    shutil.copytree(folder, tree, symlinks=True, ignore=shutil.ignore_patterns(".*"))
    attempts = _in_tree(named, root, tree, lambda: None, note)
    return _Side(attempts, str(folder), [*changes_between(folder, root)])


def _modules_in(folder: Path, named: PythonTarget) -> Iterator[tuple[str, str]]:
    """Where the target finds each today, and where that folder has it."""
    top = Path(named.source).resolve() if named.source.startswith("/") else None
    while top and (top.parent / "__init__.py").is_file():
        top = top.parent
    added = filter(None, named.users_environment.get("PYTHONPATH", "").split(":"))
    path = [*([str(top.parent)] if top else []), *named.search_path, *added, *sys.path]
    if (folder / "__init__.py").is_file():  # it is the package itself, by whatever name
        own = top.name if top and top.is_dir() else "" if top else named.source.partition(".")[0]
        theirs = {own or folder.name: folder}
    else:
        inside = [*folder.glob("src/*"), *folder.iterdir()]
        modules = (at for at in inside if at.suffix == ".py" or (at / "__init__.py").is_file())
        theirs = {at.stem: at for at in modules}
    for name in filter(str.isidentifier, theirs):
        spec = PathFinder.find_spec(name, path)
        with contextlib.suppress(ValueError):
            spec = spec or importlib.util.find_spec(name)
        if spec and spec.has_location:
            ours = os.path.realpath(spec.origin or "").removesuffix("/__init__.py")
            yield from [(ours, str(theirs[name]))] if ours != str(theirs[name]) else []


def _of_file(named: Target, path: Path) -> _Side:
    """Another build, or another version of one source."""
    word = str(path.absolute())
    if named.files[0].exists() and any(map(path.samefile, named.files)):
        raise SetupError(f"--against {path} is the target itself; give another version of it")
    if isinstance(named, NativeTarget) and not path.name.endswith(SOURCE_SUFFIXES):
        return _Side([named.other_build(path)], word)
    if isinstance(named, PythonTarget | FunctionTarget) and named.function:
        side = _of_function(named, str(path), named.function)
        if side and named.path.is_file():
            return _Side(side.attempts, word, [*changes_between(path, named.path.resolve())])
    elif isinstance(named, Sources):
        files = list(named.files)
        alike = [at for at in files if at.name == path.name]
        alike = alike or [at for at in files if _ENTRY not in read_source(str(at))] or files
        if len(alike) == 1:
            files[files.index(alike[0])] = path
            other = dataclasses.replace(named, path=files[0], others=tuple(files[1:]))
            return _Side([other], word, [*changes_between(path, alike[0].resolve())])
    raise SetupError(
        f"--against {path} stands for no one part of {named.path}. Give a revision, a folder with "
        "the other version, or FILE:FUNCTION"
    )


def _of_function(named: Target, where: str | None, function: str) -> _Side | None:
    """`where` is a file or a module; None: that of the target."""
    if not isinstance(named, PythonTarget | FunctionTarget) or not named.function:
        return None
    if not where and named.path.is_file():  # or it is likelier to be a mistyped revision
        last = re.split(r"\.|::", function)[-1]
        if not re.search(rb"\b%b\b" % last.encode(), read_source(str(named.path))):
            return None
    if where and Path(where).is_file():
        where = str(Path(where).absolute())
    elif where and not isinstance(named, PythonTarget):
        return None
    own = named.source if isinstance(named, PythonTarget) else str(named.path.absolute())
    if (instead := (where or own, function)) == (own, named.function):
        raise SetupError(f"--against {function} is the target itself; give another function")
    if isinstance(named, PythonTarget):
        return _Side([dataclasses.replace(named, instead=instead)], ":".join(instead))
    path = Path(instead[0])
    others = tuple(each for each in named.others if not each.samefile(path))
    other = dataclasses.replace(named, path=path, function=function, others=others)
    attempts = [other, dataclasses.replace(other, others=(*others, named.path))]
    return _Side(attempts[: 2 - path.samefile(named.path)], ":".join(instead))
