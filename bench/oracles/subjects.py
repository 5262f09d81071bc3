"""The libraries and packages that are changed, each in a copy of its own."""

import contextlib
import functools
import importlib.util
import json
import random
import shutil
import subprocess
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bench.oracles.edits import Rule
from bench.programs import CLANG, Command, resolve, run
from bench.seeds import seed_folder
from bench.sources import prepare_source
from bench.targets import target_named
from bench.workspace import BenchError, Workspace
from fairwing.options import TargetOptions
from fairwing.oracles.runner import Runner
from fairwing.targets.recognise import recognise
from fairwing.worker.limits.time_limits import TimeLimits

PLAIN = ("fairwing-cc", "-O2", "-g", "-DFAIRWING_HOOKS")
SANITIZED = (*PLAIN, "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
MSAN = (CLANG, "-O2", "-gline-tables-only", "-fsanitize=memory")
_CORPUS_SECONDS = 10

# What each harness gains: a text of its own, and what takes its place.
_OBSERVE = "fairwing_observe"
_C_RESULTS = {
    "zlib": {
        "  deflateEnd(": f"  {_OBSERVE}(packed, stream.total_out);\n  deflateEnd(",
        "  inflateEnd(": f"  {_OBSERVE}(plain, stream.total_out);\n  inflateEnd(",
    },
    "libexif": {
        "exif_entry_get_value(entry, text, sizeof text);": (
            f"exif_entry_get_value(entry, text, sizeof text), {_OBSERVE}(text, strlen(text));"
        ),
        "exif_mnote_data_get_value(note, i, text, sizeof text);": (
            f"exif_mnote_data_get_value(note, i, text, sizeof text),{_OBSERVE}(text, strlen(text));"
        ),
        "  ExifData *exif =": "  memset(text, 0, sizeof text);\n  ExifData *exif =",
    },
    "libpng": {
        "png_read_row(png, row, NULL);": (
            f"png_read_row(png, row, NULL), {_OBSERVE}(row, png_get_rowbytes(png, info));"
        ),
        "  png_read_info(png, info);": "  memset(row, 0, sizeof row);\n  png_read_info(png, info);",
        "  png_read_end(png, info);": f'  png_read_end(png, info), {_OBSERVE}("end", 3);',
        "png_set_mem_fn(png, NULL, allocate, NULL);": "",
    },
}
_PRELUDE = f"""\
#include <string.h>
__attribute__((weak)) void {_OBSERVE}(const void *, size_t);
#define {_OBSERVE}(...) ({_OBSERVE} ? {_OBSERVE}(__VA_ARGS__) : (void)0)
"""
# By package: the name of its copy, a seed, and what is made of a text.
_PYTHON = {
    "tomllib": (
        "toml",
        'a = [1, 2.5e3, "x\\n"]\n[b.c]\nd = 1979-05-27T07:32:00Z',
        "toml.loads(text)",
    ),
    "yaml": ("yaml", "a: [1, 'b', {c: 2.5}]\nd: |\n  text\ne: &x 1\nf: *x", "yaml.safe_load(text)"),
    "packaging": (
        "packaging",
        'name[x]>=1.2a1,!=1.5.*; os_name == "posix"',
        "(str(it := packaging.requirements.Requirement(text)), it.specifier.contains('1.5.1'))",
    ),
}
_PYTHON_HARNESS = """\
import {imported}
def parse(text: str):
    try:
        return {expression}
    except Exception as error:
        return type(error).__name__
"""
C_SUBJECTS, PYTHON_SUBJECTS = tuple(_C_RESULTS), tuple(_PYTHON)


class Edit(NamedTuple):
    file: Path
    line: int  # from 1
    text: str

    def __str__(self) -> str:
        return f"{self.file.name}:{self.line} {self.text.strip()[:70]}"


class Trial(NamedTuple):
    findings: list[dict[str, Any]]  # that count
    seconds: float  # of the search


class Subject:
    def __init__(self, work: Workspace, name: str) -> None:
        self.name, self._work, self.is_python = name, work, name in _PYTHON
        self.folder = work.root / "oracles" / name
        self._tree, self.corpus = self.folder / "tree", self.folder / "saved" / "corpus"
        if not self.corpus.is_dir():
            shutil.rmtree(self.folder, ignore_errors=True)
            self._copy_python() if self.is_python else self._copy_c()
            seeds = (
                self.folder / "seeds" if self.is_python else seed_folder(name, "sanitized", work)
            )
            self._fuzz(self.corpus.parent, [self.target(PLAIN), "--seeds", seeds], _CORPUS_SECONDS)

    def _copy_c(self) -> None:
        target = target_named(self.name)
        shutil.copytree(prepare_source(self._work, target), self._tree, symlinks=True)
        text = target.harness.read_text()
        for old, new in _C_RESULTS[self.name].items():
            text = text.replace(old, new)
        (self._tree / "harness.c").write_text(_PRELUDE + text)

    def _copy_python(self) -> None:
        copy, seed, expression = _PYTHON[self.name]
        if not (spec := importlib.util.find_spec(self.name)) or not spec.origin:
            raise BenchError(f"Install the package {self.name}.")
        for side in (self._tree, self.folder / "unchanged"):
            ignored = shutil.ignore_patterns("__pycache__", "*.so")
            shutil.copytree(Path(spec.origin).parent, side / copy, ignore=ignored)
        imported = f"{copy}.requirements" if copy == "packaging" else copy
        harness = _PYTHON_HARNESS.format(imported=imported, expression=expression)
        (self._tree / "harness.py").write_text(harness)
        (self.folder / "seeds").mkdir()
        (self.folder / "seeds" / "seed").write_text(seed)

    def target(self, compiler: Sequence[str], name: str = "harness", *more: str | Path) -> str:
        """As the tree is now. An object is made again only if its source has changed."""
        if self.is_python:
            return f"{self._tree}/harness.py:parse"
        target, objects = target_named(self.name), []
        home = self.folder / f"objects-{len(compiler)}-{compiler[0]}"
        home.mkdir(exist_ok=True)
        for source in (*target.source_files(self._tree), self._tree / "harness.c"):
            objects.append(home / f"{source.stem}-{zlib.crc32(source.read_bytes()):x}.o")
            if not objects[-1].exists():
                self._compile([*compiler, *target.library_flags(), "-c", source, "-o", objects[-1]])
        self._compile([*compiler, *objects, *more, *target.libraries.split(), "-o", home / name])
        return str(home / name)

    def _compile(self, command: Command) -> None:
        run([*command, "-w"], cwd=self._tree, env={"FAIRWING_CC": CLANG})

    @functools.cached_property
    def unchanged(self) -> str:
        """For --against. Ask before any edit."""
        return str(self.folder / "unchanged") if self.is_python else self.target(PLAIN, "unchanged")

    @functools.cached_property
    def _reached(self) -> list[tuple[str, int]]:
        named = recognise([Path(self.target(PLAIN))], TargetOptions())
        with Runner(named, TimeLimits(None), lambda: False, forks=True) as runner:
            edges: set[int] = set()
            for path in self.corpus.iterdir():
                runner.run(path.read_bytes(), is_afresh=False)
                edges.update(runner.edge_counts())
            places = runner.program.places_on([*edges])
        own = (at for at in places if at.file.startswith(f"{self._tree}/"))
        kept = (at for at in own if at.file.endswith((".c", ".py")) and "/harness." not in at.file)
        return sorted({(each.file, each.line) for each in kept})

    def edits(self, rule: Rule) -> list[Edit]:
        """One for each reached line that the rule applies to, in a fixed random order."""
        chance, edits = random.Random(self.name), []
        lines_of = functools.cache(lambda file: _lines(Path(file)))
        for file, line in self._reached:
            if texts := list(rule(lines_of(file), line - 1)):
                edits.append(Edit(Path(file), line, chance.choice(texts)))
        chance.shuffle(edits)
        return edits

    @contextlib.contextmanager
    def edited(self, edits: Sequence[Edit]) -> Iterator[None]:
        before = {each.file: each.file.read_bytes() for each in edits}
        try:
            for file, line, text in edits:
                lines = _lines(file)
                lines[line - 1] = text
                file.write_text("".join(lines), "latin-1")
            yield
        finally:
            for file, data in before.items():
                file.write_bytes(data)

    def trial(self, words: Command, seconds: float, stops: bool = True) -> Trial:
        """From the saved corpus."""
        shutil.rmtree(out := self.folder / "trial", ignore_errors=True)
        self._fuzz(out, [*words, "--seeds", self.corpus, *["--stop-on-finding"] * stops], seconds)
        listed = json.loads(run(["fairwing", "findings", out, "--json"]))["findings"]
        spent = json.loads(run(["fairwing", "status", out, "--json"]))["seconds"]
        return Trial([each for each in listed if not each["ignored"]], spent)

    def due_to_edit(self, trial: Trial, unedited: str) -> Trial:
        """Less the findings that this build has too."""

        def passes(finding: dict[str, Any]) -> bool:
            command = resolve(["fairwing", "replay", unedited, finding["input"]])
            done = subprocess.run(command, capture_output=True, cwd=self._tree)
            return f"{finding['kind']} {finding['id']}:".encode() not in done.stdout

        return trial._replace(findings=[*filter(passes, trial.findings)])

    def _fuzz(self, out: Path, words: Command, seconds: float) -> None:
        command = resolve(["fairwing", "fuzz", "--out", out, "--time", f"{seconds}s", *words])
        done = subprocess.run(command, capture_output=True, text=True, cwd=self._tree)
        if done.returncode > 1:
            raise BenchError(done.stderr[-2000:])


def _lines(path: Path) -> list[str]:
    return [line.decode("latin-1") for line in path.read_bytes().splitlines(keepends=True)]
