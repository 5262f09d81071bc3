"""The files that OSS-Fuzz keeps beside a target: NAME.dict, NAME.options, NAME_seed_corpus.zip."""

import configparser
import re
from dataclasses import dataclass, field
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.options import FuzzOptions
from fairwing.text import decoded

_MAX_OPTIONS_BYTES = 1 << 20
_SECTIONS = ("libfuzzer", "asan", "msan", "ubsan")
_NUMBERS = [
    *(flag.name for flag in FuzzOptions.flags().values() if flag.is_in_files),
    "detect_leaks",
]


@dataclass
class Sidecars:
    found: list[Path] = field(default_factory=list)
    dictionary: Path | None = None
    seeds: Path | None = None
    numbers: dict[str, int] = field(default_factory=dict)  # libFuzzer's flags
    sanitizer_options: dict[str, str] = field(default_factory=dict)  # by variable
    notes: list[str] = field(default_factory=list)


def sidecars_of(stem: Path) -> Sidecars:
    """`stem` is the target's path, without the suffix of a source file."""
    options, dictionary, seeds = (
        Path(f"{stem}{ending}") for ending in (".options", ".dict", "_seed_corpus.zip")
    )
    sidecars = Sidecars()
    if options.is_file():
        sections = _read(options)
        flags = sections.get("libfuzzer", {})
        sidecars.numbers = {
            name: _number(options, name, flags[name]) for name in _NUMBERS if name in flags
        }
        if sidecars.numbers.get("detect_leaks") == 0:
            sections.setdefault("asan", {})["detect_leaks"] = "0"
        sidecars.sanitizer_options = {
            f"{name.upper()}_OPTIONS": ":".join(map("=".join, sections[name].items()))
            for name in _SECTIONS[1:]
            if sections.get(name)
        }
        if "dict" in flags and (named := options.parent / flags["dict"].strip("'\"")).exists():
            dictionary = named
        elif "dict" in flags:  # OSS-Fuzz goes on without it too
            sidecars.notes.append(f"{options} names the dictionary {named}, which does not exist")
        unused = [*(flags.keys() - {*_NUMBERS, "dict"}), *(sections.keys() - set(_SECTIONS))]
        if unused:
            listing = ", ".join(sorted(unused))
            sidecars.notes.append(f"{options} sets what Fairwing has no use for: {listing}")
    sidecars.dictionary = dictionary if dictionary.exists() else None
    sidecars.seeds = seeds if seeds.is_file() else None
    sidecars.found = [path for path in (options, dictionary, seeds) if path.exists()]
    return sidecars


def _read(path: Path) -> dict[str, dict[str, str]]:
    if path.stat().st_size > _MAX_OPTIONS_BYTES:
        raise SetupError(f"{path} is over the limit of 1 MiB for options")
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, inline_comment_prefixes=("#", ";")
    )
    text = decoded(path.read_bytes(), path)
    try:
        parser.read_file(map(str.strip, text.splitlines()), str(path))
    except configparser.Error as error:
        raise SetupError(
            f"cannot read {path}: {error.message.splitlines()[0]} Write [libfuzzer], and then "
            "lines such as max_len = 4096"
        ) from None
    return {name.lower(): dict(parser[name]) for name in parser.sections()}


def _number(path: Path, name: str, text: str) -> int:
    """OSS-Fuzz draws from `random(a, b)` for each run. The upper bound rules out no input."""
    if match := re.fullmatch(r"random\(\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*\)", text):
        return (min if name == "only_ascii" else max)(map(int, match.groups()))
    if not re.fullmatch(r"[0-9]{1,9}", text := text.strip("'\"")):
        raise SetupError(f"{path} gives {name} as {text!r}; write a whole number")
    return int(text)
