"""Renders the report as one HTML file that asks for nothing else."""

import base64
import gzip
import hashlib
import itertools
import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from fairwing.abi.protocol import C
from fairwing.report.contents import Contents
from fairwing.report.sources import shortener
from fairwing.text import inert

MARK = ": Fairwing report</title>"
_TEMPLATES = Path(__file__).with_name("templates")
_MAX_SOURCE_BYTES = 40 << 20  # in all; they compress to about a quarter
_MAX_FUNCTIONS = 1000
_MAX_TABLES = 2000
_MAX_STRINGS = 10_000
_STAGES = {
    "seeds": "Seeds",
    "havoc": "Havoc",
    "masked": "Masked havoc, on rare branches",
    "focus": "Aiming at changed or named code",
    "climb": "Climbing comparisons",
    "touch": "Following table cells",
    "extremes": "Following extremes",
    "solve": "Solving a comparison bit by bit",
    "lengths": "Proving lengths",
    "checksums": "Finding checksums",
    "repetition": "Finding spans to repeat",
    "growth": "Growing them to large sizes",
    "wrap": "Trying numbers that wrap",
    "custom": "Custom mutator",
    "probes": "Stability and blocker probes",
    "cluster": "Cluster nodes",
}


class _File(NamedTuple):
    name: str
    lines: int
    reached: int
    problem: str


def render(contents: Contents) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else inert(str(value)),
    )
    environment.filters |= {"count": "{:,}".format, "duration": _duration, "as_text": _as_text}
    environment.filters |= {"with_code": _with_code, "in_runs": _in_runs}
    paths = sorted(contents.files, key=lambda path: not contents.files[path].reached)
    names = shortener(paths)
    files, packed = _sources(contents, paths, names)
    style, script = ((_TEMPLATES / name).read_text() for name in ("page.css", "page.js"))
    return environment.get_template("page.html").render(
        c=contents,
        files=files,
        numbers={path: number for number, path in enumerate(paths)},
        names=names,
        packed=packed,
        stages=[
            (_STAGES.get(key, key.capitalize()), contents.stages[key])
            for key in {**_STAGES, **contents.stages}
            if key in contents.stages
        ],
        plots=[_plot(contents.history, column) for column in (2, 3)],
        max_functions=_MAX_FUNCTIONS,
        max_tables=_MAX_TABLES,
        max_strings=_MAX_STRINGS,
        may_overwrite=C.FW_MAY_OVERWRITE,
        may_delete=C.FW_MAY_DELETE,
        may_insert=C.FW_MAY_INSERT,
        style=Markup(style),
        script=Markup(script),
        style_hash=_hash(style),
        script_hash=_hash(script),
    )


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _sources(
    contents: Contents, paths: list[str], names: dict[str, str]
) -> tuple[list[_File], str]:
    files, packed, room = [], [], _MAX_SOURCE_BYTES
    for path in paths:
        coverage = contents.files[path]
        lines, problem = contents.sources.read(path)
        if len(text := b"\n".join(lines)) > room:
            text, problem = b"", "Its source is left out, as the report holds at most 40 MiB of it."
        room -= len(text)
        files.append(_File(names[path], len(coverage.hits), coverage.reached, problem))
        packed.append({"text": inert(text.decode(errors="replace")), "hits": coverage.hits})
    return files, base64.b64encode(gzip.compress(json.dumps(packed).encode(), 4, mtime=0)).decode()


def _plot(history: list[list[float]], column: int) -> dict[str, Any] | None:
    """Points in a box of 100 by 100, and the values at its far sides."""
    if not history:
        return None
    end, most = max(history[-1][0], 1e-3), max(1, *(row[column] for row in history))
    step = 10 ** math.floor(math.log10(most)) / 2
    top = math.ceil(math.ceil(most / step) * step)
    points = " ".join(
        f"{100 * row[0] / end:.2f},{100 - 100 * row[column] / top:.2f}" for row in history
    )
    return {"points": f"0,100 {points}", "end": end, "top": top, "last": int(history[-1][column])}


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _as_text(data: bytes | str) -> str:
    """With escapes for all but printable ASCII and line ends."""
    text = data.decode("latin-1") if isinstance(data, bytes) else data
    lines = (line.encode("unicode_escape").decode() for line in text.split("\n"))
    return ("\n" if isinstance(data, bytes) else "\\n").join(lines)


def _with_code(text: str) -> Markup:
    """What stands between backticks is source."""
    parts = enumerate(inert(text).split("`"))
    return Markup().join(Markup("<code>{}</code>").format(at) if n % 2 else at for n, at in parts)


def _in_runs(data: bytes, offsets: Collection[int]) -> list[tuple[bytes, bool]]:
    """Each with whether its bytes are among these."""
    marked = set(offsets)
    runs = itertools.groupby(enumerate(data), lambda pair: pair[0] in marked)
    return [(bytes(byte for _, byte in run), is_marked) for is_marked, run in runs]
