"""What a checkout has to fuzz, where it has no project file."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fairwing.abi.source_table import read_source
from fairwing.compiler.build import is_cxx
from fairwing.errors import SetupError
from fairwing.library.build import layout
from fairwing.library.build.finding import find_build, nearby, root_here
from fairwing.library.build.project import Project
from fairwing.library.reading import libclang
from fairwing.library.reading.headers import HEADER_SUFFIXES
from fairwing.options import FuzzOptions
from fairwing.project.description import Described, Description
from fairwing.targets.package import packages_in

_PYTHON_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_HEADING = """\
# What `fairwing fuzz` tests. Each key but `target` is one of its options; put it above the tables
# for it to hold for all of them.
"""


def discover(build: Path | None, note: Callable[[str], None]) -> Description:
    """`build` is as --build gives it. Each target will say what it had to guess."""
    root = root_here()
    files, found = layout.files_of(root), list[tuple[str, Sequence[Path]]]()
    if any(each.name.endswith(HEADER_SUFFIXES) or layout.is_source(each) for each in files):
        found += _native(find_build(root, files, build, lambda text: None), files, note)
    # Beside a C library, Python that is not published is mostly its tools.
    if not found or any((root / each).exists() for each in _PYTHON_PROJECT_FILES):
        found += ((Path(each).stem, [root / each]) for each in packages_in(root))
    targets: dict[str, Described] = {}
    for wish, paths in found:
        name = re.sub(r"[^\w.+-]", "_", wish).lstrip(".+-")[:90] or "target"
        name += f"-{len(targets)}" * (name in targets)
        targets[name] = Described([each.relative_to(root) for each in paths], FuzzOptions())
    if not targets:
        raise SetupError(
            f"{root} has no harness, public header or Python package that Fairwing can find. Give "
            "a target: a header, sources, FILE:FUNCTION, a package, or -- PROGRAM"
        )
    return Description(root, FuzzOptions(), targets)


def _native(
    project: Project, files: Sequence[Path], note: Callable[[str], None]
) -> Iterator[tuple[str, Sequence[Path]]]:
    headers = [each for each in project.headers if each.is_relative_to(project.root)]
    # Otherwise those that the build makes are included by the rest.
    headers = headers or [project.root / each.name for each in project.headers]
    if headers:
        yield project.root.name if headers[1:] else headers[0].stem, headers
    for source in (each for each in files if layout.is_source(each)):
        if layout.entry_in(source) != layout.HARNESS:
            continue
        unit = libclang.parse(str(source), is_cxx(source.name), project.unit_for(source).flags)
        if errors := libclang.errors_in(unit):
            note(f"{nearby(source)} is left out, as it does not compile: {errors[0].text}")
        else:
            own = (
                each.source for each in project.units if each.source.is_relative_to(project.root)
            )
            library = headers[:1] or [*own]
            yield source.stem, [source, *_helpers_of(source, project, files), *library]


def _helpers_of(harness: Path, project: Project, files: Sequence[Path]) -> list[Path]:
    """The sources outside the library whose headers it includes."""
    code = read_source(str(harness)).decode(errors="replace")
    stems = {Path(each).stem for each in re.findall(r'#\s*include\s*"(.*)"', code)}
    own = {each.source for each in project.units}
    named = (each for each in files if layout.is_source(each) and each.stem in stems)
    return [each for each in named if each not in own and not layout.entry_in(each)]


def as_file(description: Description, build: Path | None) -> str:
    """A JSON string is a TOML string."""
    parts = [
        _HEADING + (f"build = {json.dumps(str(build), ensure_ascii=False)}\n" if build else "")
    ]
    for name, target in description.targets.items():
        words = [json.dumps(str(each), ensure_ascii=False) for each in target.words]
        listed = "[\n" + "".join(f"  {each},\n" for each in words) + "]" if words[1:] else words[0]
        key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name)
        parts.append(f"[targets.{key}]\ntarget = {listed}\n")
    return "\n".join(parts)
