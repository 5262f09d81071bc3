"""What the names and places of a checkout's files say, where no build system does."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from fairwing.abi.source_table import read_source
from fairwing.compiler.build import C_SUFFIXES, CXX_SUFFIXES
from fairwing.errors import SetupError
from fairwing.library.build.project import Project, Unit
from fairwing.library.reading.headers import HEADER_SUFFIXES
from fairwing.library.reading.source_text import code_of

HARNESS = "LLVMFuzzerTestOneInput"
_MOST_FILES = 200_000
# A folder that has one of these was made by a tool.
_MARKS_OF_TOOLS = {"CMakeCache.txt", "meson-private", "pyvenv.cfg", "campaign.db", "CACHEDIR.TAG"}
_ASIDE = re.compile(
    r"(unit)?tests?(ing|bed|suite)?|examples?|samples?|demos?|bench(marks?)?|fuzz\w*|oss-?fuzz"
    r"|contrib|docs?|tools?|utils|apps?|programs?|scripts|plugins|bindings|python|debian|win32",
    re.I,
)
_PRIVATE = re.compile(r"intern|priv|detail|impl\b|_p\.h|third.?party|vendor|^config\.h", re.I)
_ENTRY = re.compile(r"\b(main|LLVMFuzzerTestOneInput)\s*\([^;{}]*\{")
_INCLUDED = re.compile(r'#\s*include\s*["<]([^">]+)')


def files_of(root: Path) -> list[Path]:
    """Without hidden folders, and those that a build or a campaign has made."""
    files: list[Path] = []
    for folder, folders, names in os.walk(root):
        if folder != str(root) and is_made_by_tool([*names, *folders]):
            folders.clear()
            continue
        folders[:] = sorted(at for at in folders if not at.startswith(".") and at != "node_modules")
        files += filter(Path.is_file, (Path(folder, name) for name in sorted(names)))
        if len(files) > _MOST_FILES:
            raise SetupError(
                f"{root} has more than {_MOST_FILES:,} files; run this in one library's own folder"
            )
    return files


def is_made_by_tool(listing: Iterable[str]) -> bool:
    return not _MARKS_OF_TOOLS.isdisjoint(listing)


def is_source(path: Path) -> bool:
    return path.name.endswith(C_SUFFIXES + CXX_SUFFIXES)


def is_aside(path: Path, root: Path) -> bool:
    """In a folder of tests, examples or tools, or named as a test."""
    parts = path.relative_to(root).parts if path.is_relative_to(root) else (path.name,)
    is_test = re.search(r"(^|[_-])tests?([_-]|$)|^example", path.stem)
    return any(map(_ASIDE.fullmatch, parts[:-1])) or bool(is_test)


def entry_in(source: Path) -> str:
    """`main` or `LLVMFuzzerTestOneInput`, if it defines one that no #if may leave out."""
    text = read_source(str(source))
    code = code_of(text) if b"main" in text or b"LLVMFuzzer" in text else ""
    names = {
        match[1]
        for match in _ENTRY.finditer(code)
        if match[1] != "main" or _depth_of(code[: match.start()]) == 0
    }
    return min(names, default="")


def _depth_of(code: str) -> int:
    return len(re.findall(r"^\s*#\s*if", code, re.M)) - len(
        re.findall(r"^\s*#\s*endif", code, re.M)
    )


def sorted_out(
    units: Iterable[Unit], root: Path, files: Sequence[Path], copy: Path | None = None
) -> Project:
    """For a list of units that does not say which are the library's. Some may be in a `copy`."""
    distinct = {each.source: each for each in [*units][::-1] if is_source(each.source)}
    own = [
        each
        for each in distinct.values()
        if not any(is_aside(each.source, at) for at in (root, copy) if at)
        and not entry_in(each.source)
    ]
    programs = [each for each in distinct.values() if each not in own]
    return Project(root, sorted(own), public_headers(root, files, own), (), programs)


def guessed(root: Path, files: Sequence[Path]) -> Project:
    headers = (at for at in files if at.name.endswith(HEADER_SUFFIXES) and not is_aside(at, root))
    folders = [root, *(each for at in headers for each in include_folders(at, root))]
    flags = tuple(f"-I{each}" for each in dict.fromkeys(folders))
    project = sorted_out((Unit(each, flags) for each in files), root, files)
    return project._replace(is_guessed=True)


def include_folders(header: Path, root: Path) -> list[Path]:
    """Below `include`, a name may be that of a system header, and is given with its folder."""
    tops = [at for at in header.parents if at.name == "include" and at.is_relative_to(root)]
    return tops[:1] or [header.parent]


def public_headers(root: Path, files: Sequence[Path], units: Sequence[Unit]) -> list[Path]:
    """Those under `include`, or else those that its own programs include most."""
    headers = [
        each
        for each in files
        if each.name.endswith(HEADER_SUFFIXES)
        and not is_aside(each, root)
        and not _PRIVATE.search(str(each.relative_to(root)))
    ]
    if below := [each for each in headers if "include" in each.relative_to(root).parts]:
        return below
    own = {each.source for each in units}
    codes = (code_of(read_source(str(at))) for at in files if is_source(at) and at not in own)
    users = Counter(at for code in codes for at in {Path(n).name for n in _INCLUDED.findall(code)})
    most = max((users[each.name] for each in headers), default=0)
    return [each for each in headers if 3 * users[each.name] >= most]
