"""What the word after --against names. Nothing here touches the working tree."""

import contextlib
import dataclasses
import importlib.util
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from fairwing.abi.source_table import read_source
from fairwing.errors import SetupError
from fairwing.library.build.database import find_database
from fairwing.library.build.finding import root_of
from fairwing.model.changes import FileChange
from fairwing.model.moves import moved
from fairwing.oracles.hunks import changes_between
from fairwing.source.outline import SOURCE_SUFFIXES
from fairwing.source.ownership import INSTALLED
from fairwing.store.git import Revision
from fairwing.targets.function import FunctionTarget
from fairwing.targets.library import Library
from fairwing.targets.native import NativeTarget
from fairwing.targets.python import PythonTarget
from fairwing.targets.sources import Sources, is_source
from fairwing.targets.target import Target

_FUNCTION = re.compile(r"(?:(.*[^:]):)?([^\W\d][\w.]*(?:::\w+)*)", re.DOTALL)
_OBSERVE, _ENTRY = b"fairwing_observe", b"LLVMFuzzerTestOneInput"


class HasNoOtherSideError(SetupError):
    """The option is sound, and this target has no such version: it may be new."""


@dataclass
class Side:
    """The other one, not yet built."""

    attempts: Sequence[Target]  # the first that builds is taken
    word: str
    changes: Sequence[FileChange] = ()


def side_for(named: Target, name: str, scratch: Path, note: Callable[[str], None]) -> Side:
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
) -> Side:
    name = named.options.against
    if not revision.is_behind_head():
        note(
            f"{name} has commits that this branch lacks, and what they change differs too. To "
            f"leave them out, give --against $(git merge-base {name} HEAD)"
        )
    revision.check_out(tree)
    root = revision.root.resolve()
    attempts = _in_tree(named, root, tree, lambda: revision.add_untracked(tree), note)
    if not (changes := revision.changes(SOURCE_SUFFIXES)):
        note(f"no source has changed since {name}")
    return Side(attempts, revision.commit[:12], changes)


def _in_tree(
    named: Target, root: Path, tree: Path, complete: Callable[[], None], note: Callable[[str], None]
) -> list[Target]:
    """`tree` is ours to write in. `complete` adds the files that belong to neither version."""
    if isinstance(named, PythonTarget):
        complete()
        installed = (each for each in _modules_in(tree, named) if INSTALLED.search(each[0]))
        return [dataclasses.replace(named, moves=(*named.moved(root, tree).moves, *installed))]
    if not isinstance(named, Sources):
        try:
            return [named.moved(root, tree)]
        except SetupError as error:
            raise HasNoOtherSideError(str(error)) from None
    name, files = named.options.against, [path.resolve() for path in named.files]
    there = {at: tree / at.relative_to(root) for at in files if at.is_relative_to(root)}
    for path, other in there.items():
        text = read_source(str(path)) if is_source(path) else b""
        is_harness = _ENTRY in text and not isinstance(named, FunctionTarget)
        is_inside = other.parent.resolve().is_relative_to(tree)  # past any link
        if is_harness and is_inside and _OBSERVE not in read_source(str(other)):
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
    if isinstance(whole, Library):
        whole = _with_own_build(whole, root_of(named.path), root, tree)
    old = tuple(path for path in whole.others if path not in new)
    beside = sorted({path for at in there.values() for path in at.parent.glob("*")})
    gone = [at for at in beside if is_source(at) and not (root / at.relative_to(tree)).exists()]
    lists = dict.fromkeys([old, (*old, *gone), whole.others])
    return [dataclasses.replace(whole, others=each) for each in lists]


def _with_own_build(library: Library, top: Path, root: Path, tree: Path) -> Library:
    """`top` is that of today's library, whose list of commands names today's files."""
    home = Path(moved(str(top), [(str(root), str(tree))]))
    if home.is_relative_to(tree) and home.is_dir():
        (home / ".git").mkdir(exist_ok=True)  # by which its top is found
    if not (database := find_database(top, library.options.build)):
        return library
    commands = json.loads(database.read_bytes())
    for command in commands:
        command["directory"] = str(database.parent.absolute() / command["directory"])
    spellings = [json.dumps(str(each))[1:-1] for each in (root, tree)]
    text = re.sub(
        rf"{re.escape(spellings[0])}(?![\w.-])", lambda _: spellings[1], json.dumps(commands)
    )
    (tree.parent / database.name).write_text(text)
    return library.with_options(build=tree.parent)


def _of_folder(named: Target, folder: Path, tree: Path, note: Callable[[str], None]) -> Side:
    if isinstance(named, PythonTarget):
        moves = tuple(_modules_in(folder, named))
        changes = [at for ours, theirs in moves for at in changes_between(Path(theirs), Path(ours))]
        if not moves:
            raise SetupError(f"--against {folder} has no module or package that the target has")
        return Side([dataclasses.replace(named, moves=moves)], str(folder), changes)
    files = [path.resolve() for path in named.files]
    roots = sorted({each for path in files for each in path.parents}, reverse=True)

    def shared(root: Path) -> int:
        inside = (path.relative_to(root) for path in files if path.is_relative_to(root))
        return sum((folder / each).is_file() for each in inside) * (root != folder)

    if not isinstance(named, Sources) or not shared(root := max(roots, key=shared)):
        raise SetupError(f"--against {folder} has none of the target's sources")
    shutil.copytree(folder, tree, symlinks=True, ignore=shutil.ignore_patterns(".*"))
    attempts = _in_tree(named, root, tree, lambda: None, note)
    return Side(attempts, str(folder), [*changes_between(folder, root)])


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


def _of_file(named: Target, path: Path) -> Side:
    """Another build, or another version of one source."""
    word = str(path.absolute())
    if named.files[0].exists() and any(map(path.samefile, named.files)):
        raise SetupError(f"--against {path} is the target itself; give another version of it")
    if isinstance(named, NativeTarget) and not path.name.endswith(SOURCE_SUFFIXES):
        return Side([named.other_build(path)], word)
    if isinstance(named, PythonTarget | FunctionTarget) and named.function:
        side = _of_function(named, str(path), named.function)
        if side and named.path.is_file():
            return Side(side.attempts, word, [*changes_between(path, named.path.resolve())])
    elif isinstance(named, Sources):
        files = list(named.files)
        alike = [at for at in files if at.name == path.name]
        alike = alike or [at for at in files if _ENTRY not in read_source(str(at))] or files
        if len(alike) == 1:
            files[files.index(alike[0])] = path
            other = dataclasses.replace(named, path=files[0], others=tuple(files[1:]))
            return Side([other], word, [*changes_between(path, alike[0].resolve())])
    raise SetupError(
        f"--against {path} stands for no one part of {named.path}. Give a revision, a folder with "
        "the other version, or FILE:FUNCTION"
    )


def _of_function(named: Target, where: str | None, function: str) -> Side | None:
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
        return Side([dataclasses.replace(named, instead=instead)], ":".join(instead))
    path = Path(instead[0])
    others = tuple(each for each in named.others if not each.samefile(path))
    other = dataclasses.replace(named, path=path, function=function, others=others)
    attempts = [other, dataclasses.replace(other, others=(*others, named.path))]
    return Side(attempts[: 2 - path.samefile(named.path)], ":".join(instead))
