"""Says of a blocker what stands in the way, and what to do about it.

The graph shows only where the search stops. Why is judged from the words of the condition.
"""

import re
from collections.abc import Collection, Iterable

from fairwing.analysis.origins import ConditionOrigins, place_name
from fairwing.analysis.own_sources import OwnSources
from fairwing.binary.graph import Graph
from fairwing.binary.source_facts import short_name
from fairwing.model.program import Blocker, Cause, Location
from fairwing.source.ownership import Ownership

_NEAR_LINES = 5  # between an allocation and its test, or the head of a loop and its switch
_CHECKSUM = re.compile(r"(?i)crc|checksum|cksum|adler|digest|hmac|md5|sha\d|(?<![a-z])sum(?![a-z])")
_SETTING = re.compile(
    r"(?i)(?<![a-z])(opt(?!\W+(?-i:[A-Z])|_(?-i:[A-Z]))|opts|options?|settings?|config|features?"
    r"|flags?|mode|allow|enabled?|strict|callback|handler|hook|debug|verbose|kwargs)(?![a-z])"
)
_OUT_OF_MEMORY = re.compile(r"(?i)no_?mem|out.?of.?mem|\boom\b|_oom|errmemory|bad_alloc|MemoryErr")
_IS_NULL = re.compile(r"if ?\( ?(?:!([\w.>-]+)|([\w.>-]+) ?== ?(?:NULL|nullptr|0)) ?\)")
# A test of whether a variable is there, of its type, or of whether it has items.
_BARE_TEST = re.compile(
    r"if ?\(? ?(?:!|not )?(?:isinstance\((\w+),.*|(\w+)(?: is(?: not)? None)? ?\)?$)"
    r"|for [\w, ]+ in (\w+)$"
)
_EMPTY_TEST = re.compile(r"(\w+)(?:\.|->)(?i:empty|is_?empty|size)\(\) ?(?:\)|\|\||&&)")
_NAMED_CONSTANT = re.compile(r"(?:^case|==) (?:\w+(?:::|\.))*([A-Za-z_]\w*)\b(?![(.\[:]|->)")
_MEMBER = re.compile(r"[mgs]?_\w+|\w+_")
_LIMIT = re.compile(r"(?i)max|limit|depth|capacity")
_NAME = re.compile(r"(?<![\w'\"])[A-Za-z_]\w*\b(?!\s*(?:\.|->|\(|::|['\"]))")
_NOT_NAMES = {"if", "elif", "else", "not", "and", "or", "is", "in", "None", "while", "return"}
_NOT_NAMES |= {"true", "false", "True", "False", "NULL", "nullptr", "switch", "for", "self", "this"}


class Remedies:
    def __init__(self, graph: Graph, has_run: Collection[int], own: Ownership) -> None:
        """`has_run` are nodes."""
        self._sources = OwnSources(graph, has_run, own)
        self._origins = ConditionOrigins(self._sources)

    def explained(self, blockers: Iterable[Blocker]) -> list[Blocker]:
        """One that an earlier one's remedy would pass too goes later, and hopeless ones last."""
        explained = list(map(self._explain, blockers))
        first = {each.remedy: each for each in reversed(explained)}
        return sorted(explained, key=lambda at: (at.cause.is_hopeless, first[at.remedy] is not at))

    def _explain(self, blocker: Blocker) -> Blocker:
        blocker = blocker._replace(location=self._place_of(blocker))
        condition = self._sources.condition_at(*blocker.location[:2])
        label = self._label_of(blocker)
        cause, remedy = self._judge(blocker, condition, label)
        if isinstance(blocker.wanted, int) and _named_constants(label or condition):
            blocker = blocker._replace(wanted=None)  # its name says more than its value
        if label:
            condition += f" ... {label}" + (f" and {blocker.others} more" if blocker.others else "")
        return blocker._replace(condition=condition, cause=cause, remedy=remedy)

    def _place_of(self, blocker: Blocker) -> Location:
        """The optimiser may make one switch of a loop's test and the switch inside it."""
        place = blocker.location
        lines = range(place.line, place.line + _NEAR_LINES * (blocker.comparison == "switch"))
        switches = (at for at in lines if "switch" in self._sources.text(place.file, at))
        return place._replace(line=next(switches, place.line))

    def _label_of(self, blocker: Blocker) -> str:
        """The case of a switch, or the handler, that is never taken."""
        place, beyond, text = blocker.location, blocker.leads_to, self._sources.text
        if not beyond or beyond.file != place.file:
            return ""
        pattern, first = r"\b(except[^:]*):", max(place.line, beyond.line - 1)
        if "switch" in text(place.file, place.line):
            pattern, first = r"\b(case (?:'.'|[^:;]|::)+|default):", place.line
        return "".join(re.findall(pattern, text(place.file, first, beyond.line))[-1:])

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
        if setting := not label and self._setting_in(blocker, condition):
            return Cause.SETTING, setting
        for name in _named_constants(label or condition):
            if maker := self._origins.only_maker_of(name):
                return Cause.INPUT, (
                    f"Nothing makes {name} yet. It is made {maker}. Get there first, with a seed "
                    "or from the harness."
                )
        if blocker.comparison == "order" and _LIMIT.search(condition):
            return Cause.INPUT, (
                f"No input has passed the limit on line {blocker.location.line}. Give a seed that "
                "is large or deep enough, or lower the limit in builds for fuzzing."
            )
        return Cause.INPUT, (
            f"No input has {self._missing(blocker, condition, label)}. Give a seed that does; if "
            "none can, it needs another call from the harness."
        )

    def _missing(self, blocker: Blocker, condition: str, label: str) -> str:
        place, wanted = blocker.location, blocker.wanted
        if label:
            return f"taken `{label}` in {place.function}"
        if isinstance(wanted, int) and wanted >= ord(" ") and blocker.comparison != "order":
            return f"had {blocker.wanted_text} on line {place.line}"
        for name in _NAME.findall(condition) if "if" in condition else ():
            if name not in _NOT_NAMES and (call := self._origins.call_that_gives(name, place)):
                return f"got the right `{name}` from `{call}`"
        beyond = blocker.leads_to or place
        name = f"line {beyond.line}" if beyond.file == place.file else place_name(beyond)
        statement = self._sources.condition_at(*beyond[:2]).rstrip(";")
        return f"got to {name}" + (f", `{statement}`" if statement not in condition else "")

    def _needs_no_memory(self, blocker: Blocker, condition: str) -> bool:
        (file, line, _), beyond, text = blocker.location, blocker.leads_to, self._sources.text
        after = text(beyond.file, beyond.line, beyond.line + 1) if beyond else ""
        tested = re.escape(_first_group(_IS_NULL.search(condition)))
        before = text(file, line - _NEAR_LINES, line)
        allocates = tested and re.search(rf"{tested} ?=[^;]*(alloc|\bnew\b)", before)
        return bool(allocates or _OUT_OF_MEMORY.search(condition + after))

    def _setting_in(self, blocker: Blocker, condition: str) -> str | None:
        """If it depends on something that the harness chooses, and not the input."""
        origins, place = self._origins, blocker.location
        names = [at for at in _NAME.findall(condition) if at not in _NOT_NAMES and not at.isupper()]
        members = [
            at for at in names if _MEMBER.fullmatch(at) or re.search(rf"(\.|->){at}\b", condition)
        ]
        for name in members:
            setter = origins.only_setter_of(name)
            if setter and (function := short_name(setter.function)) not in blocker.functions:
                where = place_name(setter)
                return f"The harness never calls {function} ({where}), which sets {name}. Add that."
        tested = _first_group(_BARE_TEST.match(condition))
        if tested and origins.is_parameter(tested, place):
            return (
                f"{place.function} always gets the same kind of `{tested}`. Have the harness give "
                "another."
            )
        for name in filter(origins.is_fixed_by_constructor, [*members, *filter(None, [tested])]):
            return f"Only a constructor sets {name}. Have the harness give it other arguments."
        for words in re.findall(r"\w+(?:(?:\.|->|::| ?& ?)\w+)*", condition):
            if _SETTING.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", words)):
                return (
                    f"`{words}` looks like an option that the harness never changes. Have it set "
                    "the option, best of all from a byte of the input."
                )
        if _MEMBER.fullmatch(name := _first_group(_EMPTY_TEST.search(condition))):
            return (
                f"{name} is always empty here, or never. Give a seed that changes that; if none "
                "can, have the harness fill or empty it."
            )
        return None


def _first_group(match: re.Match[str] | None) -> str:
    return "".join(match.groups("")) if match else ""


def _named_constants(text: str) -> list[str]:
    """Enumerators and macros, as far as a capital letter shows."""
    names = _NAMED_CONSTANT.findall(text)
    return [name for name in names if name not in _NOT_NAMES and not name.islower()]
