"""Says of a blocker what stands in the way, and what to do about it.

The graph shows only where the search stops. Why is judged from the words of the condition.
"""

import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import PurePath

from fairwing.abi.source_table import read_source
from fairwing.model.program import Blocker, Cause, Location
from fairwing.symbols.graph import Graph
from fairwing.symbols.ownership import Ownership
from fairwing.symbols.source_facts import short_name

_MOST_CHARACTERS, _MOST_LINES = 140, 5  # of a condition
_MOST_LINES_BACK = 40  # to the head of its function
_KEYWORD = re.compile(r"\b(if|elif|while|for|switch|match|except|case|assert)\b")
_CONTINUED = re.compile(r"(&&|\|\||[(,?]|\band|\bor|\\)\s*$")
_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|/\*.*?\*/|\s//\s.*|\s#\s.*""")
_CHECKSUM = re.compile(r"(?i)crc|checksum|cksum|adler|digest|hmac|md5|sha\d|(?<![a-z])sum(?![a-z])")
_SETTING = re.compile(
    r"(?i)(?<![a-z])(opt(?!im)[a-z]*|settings?|config|features?|flags?|mode|allow|enabled?|strict"
    r"|callback|handler|hook|debug|verbose|kwargs)(?![a-z])"
)
_OUT_OF_MEMORY = re.compile(r"(?i)no_?mem|out.?of.?mem|\boom\b|_oom|errmemory|bad_alloc|MemoryErr")
_IS_NULL = re.compile(r"if ?\( ?(?:!([\w.>-]+)|([\w.>-]+) ?== ?(?:NULL|nullptr|0)) ?\)")
# A test of whether a variable is there, or of its type.
_BARE_TEST = re.compile(
    r"if ?\(? ?(?:!|not )?(?:isinstance\((\w+),.*|(\w+)(?: is(?: not)? None)? ?\)?$)"
)
_CONSTANT = re.compile(r"""(-?\d+|true|false|NULL|nullptr|None|True|False|""|'')\s*$""")
_LIMIT = re.compile(r"(?i)max|limit|depth|capacity")
_NAME = re.compile(r"(?<![\w'\"])[A-Za-z_]\w*\b(?!\s*(?:\.|->|\(|::|['\"]))")
_NOT_NAMES = {"if", "elif", "else", "not", "and", "or", "is", "in", "None", "while", "return"}
_NOT_NAMES |= {"true", "false", "True", "False", "NULL", "nullptr", "switch", "for", "self", "this"}


class Remedies:
    def __init__(self, graph: Graph, has_run: Collection[int], own: Ownership) -> None:
        """`has_run` are nodes."""
        self._graph, self._has_run, self._own = graph, has_run, own
        self._lines: Callable[[str], list[str]] = functools.cache(
            lambda path: [at.decode(errors="replace") for at in read_source(path).splitlines()]
        )

    def explained(self, blockers: Iterable[Blocker]) -> list[Blocker]:
        """Those that nothing can be done about go last."""
        return sorted(map(self._explain, blockers), key=lambda each: each.cause.is_hopeless)

    def _explain(self, blocker: Blocker) -> Blocker:
        condition, label = self._condition_at(blocker.location), self._label_of(blocker)
        cause, remedy = self._judge(blocker, condition, label)
        if label:
            condition = f"{condition} ... {label}" + f" and {blocker.others} more" * bool(
                blocker.others
            )
        return blocker._replace(condition=condition, cause=cause, remedy=remedy)

    def _text(self, file: str, first: int, last: int) -> str:
        lines = self._lines(file)[max(0, first - 1) : last]
        return " ".join(" ".join(_COMMENT.sub(r"\1", line) for line in lines).split())

    def _condition_at(self, place: Location) -> str:
        """The whole of it, if it takes several lines."""
        first = last = place.line
        while first > max(1, place.line - _MOST_LINES) and not _KEYWORD.search(
            text := self._text(place.file, first, first)
        ):
            before = self._text(place.file, first - 1, first - 1)
            if not (_CONTINUED.search(before) or text.startswith(("&&", "||", "and ", "or "))):
                break
            first -= 1
        while last < first + _MOST_LINES:
            if (text := self._text(place.file, first, last)).count("(") <= text.count(")"):
                break
            last += 1
        text = self._text(place.file, first, last).removeprefix("} ").rstrip("{: ")
        return text[:_MOST_CHARACTERS] + "..." * (len(text) > _MOST_CHARACTERS)

    def _label_of(self, blocker: Blocker) -> str:
        """The case of a switch, or the handler, that is never taken."""
        place, beyond = blocker.location, blocker.leads_to
        if not beyond or beyond.file != place.file:
            return ""
        pattern, first = r"\b(except[^:]*):", max(place.line, beyond.line - 1)
        if "switch" in self._text(place.file, place.line, place.line):
            pattern, first = r"\b(case (?:'.'|[^:;]|::)+|default):", place.line
        return "".join(re.findall(pattern, self._text(place.file, first, beyond.line))[-1:])

    def _judge(self, blocker: Blocker, condition: str, label: str) -> tuple[Cause, str]:
        wanted = blocker.wanted
        if blocker.cause is Cause.ALLOCATION or self._needs_no_memory(blocker, condition):
            return Cause.ALLOCATION, "It needs an allocation to fail, so there is nothing to do."
        if blocker.cause is Cause.SYSTEM:
            return Cause.SYSTEM, "It depends on a call to the system, so there is nothing to do."
        if _CHECKSUM.search(condition) and blocker.comparison:
            return Cause.CHECKSUM, (
                "No input has the checksum that this wants. Skip the check in builds for fuzzing, "
                "or give a seed that passes it."
            )
        if isinstance(wanted, str) and len(wanted) > 1:
            return Cause.TOKEN, (
                f"No input has had {blocker.wanted_text} here. Give a seed that does, or add that "
                "token to a --dict."
            )
        if setting := self._setting_in(blocker, condition):
            return Cause.SETTING, setting
        if blocker.comparison == "order" and _LIMIT.search(condition):
            return Cause.INPUT, (
                "No input has passed this limit. Give a seed that is large or deep enough, or "
                "lower the limit in builds for fuzzing."
            )
        missing = f"got to {_line_name(blocker.leads_to or blocker.location, blocker.location)}"
        if label:
            missing = f"taken `{label}`"
        elif isinstance(wanted, int) and wanted >= ord(" ") and blocker.comparison != "order":
            missing = f"had {blocker.wanted_text} here"
        return Cause.INPUT, (
            f"No input has {missing}. Give a seed that does; if none can, it needs another call "
            "from the harness."
        )

    def _needs_no_memory(self, blocker: Blocker, condition: str) -> bool:
        (file, line, _), beyond = blocker.location, blocker.leads_to
        after = self._text(beyond.file, beyond.line, beyond.line + 1) if beyond else ""
        tested = (
            re.escape("".join(match.groups(""))) if (match := _IS_NULL.search(condition)) else ""
        )
        allocates = tested and re.search(
            rf"{tested} ?=[^;]*(alloc|\bnew\b)", self._text(file, line - _MOST_LINES, line)
        )
        return bool(allocates or _OUT_OF_MEMORY.search(condition + after))

    def _setting_in(self, blocker: Blocker, condition: str) -> str | None:
        """If it depends on something that the harness chooses, and not the input."""
        names = [at for at in _NAME.findall(condition) if at not in _NOT_NAMES and not at.isupper()]
        for name in names:
            is_member = re.search(rf"(\.|->){name}\b", condition) or "_" in (name[0], name[-1])
            setter = self._only_setter_of(name) if is_member else None
            if setter and (function := short_name(setter.function)) not in blocker.functions:
                where = f"{PurePath(setter.file).name}:{setter.line}"
                return f"The harness never calls {function} ({where}), which sets {name}. Add that."
        tested = "".join(match.groups("")) if (match := _BARE_TEST.match(condition)) else ""
        if tested and self._is_parameter(tested, blocker.location):
            function = blocker.location.function
            return (
                f"{function} always gets the same kind of {tested}. Have the harness give another."
            )
        if tested and self._is_fixed_by_constructor(tested):
            return f"Only a constructor sets {tested}. Have the harness give it other arguments."
        if _SETTING.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", condition)):
            return (
                "This looks like an option that the harness never changes. Have it set the option, "
                "best of all from a byte of the input."
            )
        return None

    def _is_parameter(self, name: str, place: Location) -> bool:
        """Of the function at this place, and one that it does not assign to."""
        text = self._text(place.file, place.line - _MOST_LINES_BACK, place.line)
        _, found, rest = text.rpartition(f"{place.function}(")
        parameters, _, body = rest.partition(")")
        is_assigned = re.search(rf"(?<![\w.>]){name} ?=(?!=)", body)
        return bool(found and re.search(rf"\b{name}\b", parameters) and not is_assigned)

    def _mentions(self, pattern: str, name: str) -> Iterator[tuple[str, int, re.Match[str]]]:
        for file in self._files:
            for number, line in enumerate(self._lines(file), 1):
                if name in line and (match := re.search(pattern, line)):
                    yield file, number, match

    def _is_fixed_by_constructor(self, name: str) -> bool:
        is_initialised = any(self._mentions(rf"^[\s:,]*{name}\s*[({{]\s*[a-z]\w*\s*[)}}]", name))
        return is_initialised and not any(self._mentions(rf"\b{name}\s*=(?!=)", name))

    def _only_setter_of(self, name: str) -> Location | None:
        """In a function that never ran, if those that did give it nothing but one constant."""
        idle, constants = None, set()
        for file, number, match in self._mentions(rf"\b{name}\s*[|+^-]?=(?!=)\s*([^;]*)", name):
            place, has_run = self._places.get((file, number), (None, False))
            if has_run and not _CONSTANT.match(match[1]):
                return None
            constants.update([match[1]] * has_run)
            if place and (file, place.function) not in self._functions_run:
                idle = idle or place
        return idle if len(constants) <= 1 else None

    @functools.cached_property
    def _places(self) -> dict[tuple[str, int], tuple[Location, bool]]:
        """The user's own, each with whether it has run."""
        places: dict[tuple[str, int], tuple[Location, bool]] = {}
        for node in range(len(self._graph.owners)):
            for file, line, function in self._graph.raw_places(node):
                if not self._own.distance(file) and not places.get((file, line), (0, 0))[1]:
                    places[file, line] = Location(file, line, function), node in self._has_run
        return places

    @functools.cached_property
    def _functions_run(self) -> set[tuple[str, str]]:
        return {(at.file, at.function) for at, has_run in self._places.values() if has_run}

    @functools.cached_property
    def _files(self) -> list[str]:
        return sorted({file for file, _ in self._places})


def _line_name(place: Location, beside: Location) -> str:
    is_near = place.file == beside.file
    return f"line {place.line}" if is_near else f"{PurePath(place.file).name}:{place.line}"
