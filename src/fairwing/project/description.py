"""Which targets a project has, from its file or from a folder of harnesses."""

import dataclasses
import difflib
import glob
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fairwing.binary.elf import Build, build_of, symbol_names
from fairwing.errors import SetupError
from fairwing.model.changes import FileChange
from fairwing.options import FuzzOptions
from fairwing.source.ownership import project_folder
from fairwing.store.users_files import read_text

_MOST_MEGABYTES = 1
_NAME = re.compile(r"\w[\w.+-]{0,99}")
_ONLY_FOR_ALL = ("out", "only", "jobs", "cluster", "since", "diff", "baseline")
_EXAMPLE = 'write a table such as [targets.parser], with target = ["fuzz.c", "parser.c"]'


class Described(NamedTuple):
    words: list[Path]
    options: FuzzOptions  # its own
    error: SetupError | None = None


class Description(NamedTuple):
    home: Path  # that its paths are relative to
    options: FuzzOptions  # for all its targets
    targets: dict[str, Described]
    file: Path | None = None


def layered(lower: FuzzOptions, upper: FuzzOptions) -> FuzzOptions:
    """What `upper` sets wins, or is added where the option repeats."""
    changes: dict[str, Any] = {}
    for name in upper.given:
        value = getattr(upper, name)
        changes[name] = getattr(lower, name) + value if isinstance(value, tuple) else value
    if changes.keys() & {"since", "diff"}:
        changes = {"since": None, "diff": None} | changes
    program, search_path = upper.program or lower.program, lower.search_path + upper.search_path
    return dataclasses.replace(
        lower, **changes, given=lower.given | upper.given, program=program, search_path=search_path
    )


def find_project() -> Description | None:
    """In the current folder, or one above it in the same repository."""
    here, root = Path.cwd(), project_folder()
    for folder in (at for at in (here, *here.parents) if at.is_relative_to(root)):
        if (path := folder / "fairwing.toml").exists():
            return _described(path, _load(path))
        if (path := folder / "pyproject.toml").is_file() and (
            "fairwing" in (tools := _load(path).get("tool", {}))
        ):
            return _described(path, tools["fairwing"])
    return None


def changed_targets(description: Description, changes: Iterable[FileChange]) -> set[str]:
    """Those whose own lines of the project file have changed, as a new one's have."""
    path = description.file and os.path.realpath(description.file)
    if not (change := next((each for each in changes if each.path == path), None)):
        return set()
    names, table, key = set[str](), "", ""
    text = read_text(Path(change.path), "the project file", _MOST_MEGABYTES)
    for number, line in enumerate(text.split("\n"), 1):
        # Of what was deleted before it.
        places = [f"{table}.{key}"] if number in change.gaps else []
        if heading := re.match(r"\s*\[([^\],]+)\]\s*(#|$)", line):
            table, key = heading[1], ""
        elif assignment := re.match(r"([^=#]+)=", line):
            key = assignment[1]
        if number in (change.lines or ()) and line.strip()[:1] not in ("", "#"):
            places.append(f"{table}.{key}")
        for place in (re.sub(r"""[\s"']""", "", at) for at in places):
            names.update(at for at in description.targets if f"targets.{at}." in f"{place}.")
    return names


def _load(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, "the project file", _MOST_MEGABYTES))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{os.path.relpath(path)} is not valid TOML: {error}") from None


def _described(path: Path, table: Any) -> Description:
    shown, home = os.path.relpath(path), path.parent
    tables = table.pop("targets", None) if isinstance(table, dict) else None
    if not tables or not isinstance(tables, dict):
        raise SetupError(f"{shown} has no targets; {_EXAMPLE}")
    targets = {}
    for name, own in tables.items():
        if not _NAME.fullmatch(name):
            raise SetupError(
                f"{shown} has a target {name!r}, which cannot name a folder; use up to 100 "
                "letters, digits, dots and hyphens"
            )
        try:
            targets[name] = _target(own, home, f"{shown}, [targets.{name}]")
        except SetupError as error:
            targets[name] = Described([], FuzzOptions(), error)
    return Description(home, _options(table, home, shown), targets, path)


def _target(table: Any, home: Path, where: str) -> Described:
    words = table.pop("target", None) if isinstance(table, dict) else None
    words = [words] if isinstance(words, str) else words
    if not (words and isinstance(words, list) and all(isinstance(at, str) for at in words)):
        raise SetupError(f"{where} does not say what to fuzz; {_EXAMPLE}")
    at = words.index("--") if "--" in words else len(words)
    options = _options(table, home, where)
    if misplaced := options.given.intersection(_ONLY_FOR_ALL):
        raise SetupError(f"{where}: {min(misplaced)} is for the whole project; move it to the top")
    paths = dict.fromkeys(path for word in words[:at] for path in _matching(word, home))
    return Described([*paths], dataclasses.replace(options, program=tuple(words[at + 1 :])))


def _matching(word: str, home: Path) -> list[Path]:
    """As a shell would give them."""
    names = [] if (home / word).exists() else glob.glob(word, root_dir=home, recursive=True)  # noqa: PTH207
    return [Path(name) for name in sorted(names) or [word]]


def _options(table: Mapping[str, Any], home: Path, where: str) -> FuzzOptions:
    offered, written = FuzzOptions.offered(), {}
    for key, value in table.items():
        if (name := key.replace("-", "_")) not in offered:
            close = difflib.get_close_matches(name, [*offered, "target", "targets"], 1)
            advice = f"did you mean {close[0]}?" if close else "the keys are the options of fuzz"
            raise SetupError(f"{where}: there is no option {key}; {advice}")
        if isinstance(value, bool) != (offered[name].value is None):
            wanted = "a value, as on the command line" if offered[name].value else "true or false"
            raise SetupError(f"{where}: {key} takes {wanted}")
        is_words = name == "cflags" and isinstance(value, list)
        written[name] = shlex.join(map(str, value)) if is_words else value
    try:
        options = FuzzOptions.parse(written)
    except SetupError as error:
        raise SetupError(f"{where}: {error}") from None
    expanded: dict[str, Any] = {
        name: tuple(path for each in value for path in _matching(str(each), home))
        for name in options.given
        if isinstance(value := getattr(options, name), tuple)
        and all(isinstance(each, Path) for each in value)
    }
    return dataclasses.replace(options, **expanded)


def harnesses_in(folder: Path, note: Callable[[str], None]) -> Description:
    targets = {}
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        try:
            build = build_of(path)
        except SetupError as error:
            targets[path.name] = Described([path], FuzzOptions(), error)
            continue
        if build is Build.HARNESS:
            targets[path.name] = Described([path], FuzzOptions())
        elif build is Build.PROGRAM:
            note(f"{path} is left out, as it is a whole program; name it in a fairwing.toml")
        elif build is Build.FOREIGN and b"\0LLVMFuzzerTestOneInput\0" in symbol_names(path):
            note(f"{path} is left out, as fairwing-cc did not build it")
    if not targets:
        raise SetupError(
            f"the target {folder} is a folder with no harness that fairwing-cc built; give a "
            "harness, its source files, or FILE.py:FUNCTION"
        )
    return Description(Path.cwd(), FuzzOptions(), targets)
