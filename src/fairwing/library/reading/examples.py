"""How a project's own code calls its API, and the sample files that it keeps.

The code is read as text, since tests need frameworks and flags that the library does not.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fairwing.abi.source_table import read_source
from fairwing.compiler.build import C_SUFFIXES, CXX_SUFFIXES
from fairwing.library.reading.declarations import Declarations, Prototype
from fairwing.library.reading.source_text import STRING, arguments_at, bytes_of, code_of

_MOST_CODE_BYTES, _MOST_BODY_CHARACTERS = 16 << 20, 4096
_MOST_SAMPLE_BYTES, _MOST_SAMPLES = 32 << 10, 256
_CALL_OR_END = re.compile(rf"{STRING}|\b(\w+)\s*\(|^\}}", re.MULTILINE | re.DOTALL)
_TEXT_VARIABLE = re.compile(rf"(\w+)(?:\[\w*\])?\s*=\s*((?:{STRING}\s*)+);", re.DOTALL)
_BODY = re.compile(r"\s*(\{|\w[\w\s*,]*;)")  # or the types of its parameters, in old C
_IN_EXPRESSION = re.compile(r"([=(,!&|?<>]|(?<!:):|return)\s*$")
_SCOPE = re.compile(r"\w+::$")
_DOCUMENTED = re.compile(rb"/\*((?:[^*]|\*(?!/))*+)\*/[\w\s*]{0,200}?\b(\w+)\s*\(")
_ASSIGNED_FIELD = re.compile(r"(?:\.|->)(\w+)\s*=(?!=)([^;]*)")
_SAMPLE_FOLDER = re.compile(
    r"test|example|sample|fixture|corpus|seed|resource|data|fuzz|suite", re.I
)
_NO_SAMPLE = re.compile(
    r"\.(c|cc|cpp|cxx|h|hh|hpp|inc|py|pl|rb|sh|bat|am|in|ac|m4|mk|cmake|build|md|rst|o|a|so|pyc"
    r"|supp|dict|err|expected|log|vcx?proj|sln|filters)$|^(make|cmake|readme|licen|copying)",
    re.I,
)


class Use(NamedTuple):
    """One call."""

    name: str  # without its scope, but for the class that a definition names
    arguments: Sequence[str]
    texts: Sequence[bytes | None]  # what each argument says, if it is a string
    file: Path
    comment: str | None = None  # None: it is a call, and no definition
    body: str = ""


@dataclass
class Examples:
    uses: dict[str, list[Use]] = field(default_factory=lambda: defaultdict(list))
    sequences: list[list[Use]] = field(default_factory=list)  # of one test or example each
    assigned: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by field
    definitions: dict[str, Use] = field(default_factory=dict)  # whose arguments are parameters
    samples: list[bytes] = field(default_factory=list)

    def shows_no_sequel(self, first: str, then: str) -> bool:
        """It calls the first function, and the second neither beside it nor widely."""
        uses = [use for sequence in self.sequences for use in sequence]
        firsts, thens = ({at.file for at in uses if at.name == name} for name in (first, then))
        is_beside = any({first, then} <= {use.name for use in each} for each in self.sequences)
        return bool(firsts) and not is_beside and not (len(thens) > 1 and firsts & thens)


def read_examples(
    files: Sequence[Path], declared: Declarations, units: Collection[Path]
) -> Examples:
    """`units` are the library's own sources. They show arguments, but no order of calls."""
    examples, spare = Examples(samples=samples_among(files)), _MOST_CODE_BYTES
    names = {each.short_name for each in declared.functions}
    sources = [each for each in files if each.name.endswith(C_SUFFIXES + CXX_SUFFIXES)]
    for path in sorted(sources, key=lambda at: (at in units, at.stat().st_size)):
        if (spare := spare - path.stat().st_size) < 0:
            break
        code = code_of(source := read_source(str(path)))
        sequences = [*filter(None, _sequences_in(code, names, {**declared.texts}, path))]
        comments: dict[str, bytes] = {}
        for use in (use for sequence in sequences for use in sequence):
            if use.comment is None:
                examples.uses[use.name].append(use)
            else:
                comments = comments or {
                    at[2].decode(): at[1] for at in _DOCUMENTED.finditer(source)
                }
                comment = comments.get(use.name, b"").decode(errors="replace")
                examples.definitions[use.name] = use._replace(comment=comment)
        if sequences and path not in units:
            examples.sequences += ([at for at in each if at.comment is None] for each in sequences)
            for name, value in _ASSIGNED_FIELD.findall(code):
                examples.assigned[name].append(value)
    return examples


def _sequences_in(
    code: str, names: Collection[str], texts: dict[str, str], path: Path
) -> Iterator[list[Use]]:
    """`texts` has the string that each name stands for."""
    variables = [*_TEXT_VARIABLE.finditer(code)][::-1]
    calls: list[tuple[int, Use]] = []
    for match in _CALL_OR_END.finditer(f"{code}\n}}"):
        while variables and variables[-1].start() < match.start():
            variable = variables.pop()
            texts[variable[1]] = variable[2]
        if match[0] == "}":  # an inner call is made before the one that it is an argument of
            yield [use for _, use in sorted(calls, key=lambda at: at[0])]
            calls = []
        elif match[1] in names:
            arguments, end = arguments_at(code, match.end())
            said = [bytes_of(texts.get(re.sub(r"^\(.*\)\s*", "", at), at)) for at in arguments]
            is_definition = _BODY.match(code, end) and not _IN_EXPRESSION.search(
                code[max(0, match.start() - 8) : match.start()]
            )
            use = Use(match[1], arguments, said, path)
            if is_definition:
                body = code[end : end + _MOST_BODY_CHARACTERS].partition("\n}")[0]
                scope = "".join(_SCOPE.findall(code, max(0, match.start() - 80), match.start()))
                use = use._replace(name=scope + use.name, comment="", body=body)
            calls.append((end, use))


def samples_among(files: Iterable[Path]) -> list[bytes]:
    """Of each ending in turn, so that the first few are the most unlike."""
    root = os.path.commonpath(files) if (files := [*files]) else ""
    seen: Counter[str] = Counter()
    ranked = []
    for path in files:
        is_placed = _SAMPLE_FOLDER.search(os.path.relpath(path, root))
        is_data = not _NO_SAMPLE.search(path.name) and not path.name.startswith(".")
        if is_placed and is_data and 0 < path.stat().st_size <= _MOST_SAMPLE_BYTES:
            seen[path.suffix] += 1
            ranked.append((seen[path.suffix], path))
    # A common ending is likelier to be what the library reads.
    ranked.sort(key=lambda at: (at[0] / seen[at[1].suffix] ** 0.5, at[1]))
    return [path.read_bytes() for _, path in ranked[:_MOST_SAMPLES]]


def completed(function: Prototype, examples: Examples) -> Prototype:
    """With the names and the comment that only its definition has."""
    definition = examples.definitions.get(function.name)
    if not definition or len(definition.arguments) != len(function.parameters):
        return function
    names = (re.search(r"\(\s*\*\s*(\w+)|(\w+)[\s\[\]\d]*$", each) for each in definition.arguments)
    parameters = [
        each._replace(name=each.name or (name[1] or name[2] if name else ""))
        for each, name in zip(function.parameters, names, strict=True)
    ]
    return function._replace(
        parameters=parameters, comment=function.comment or definition.comment or ""
    )
