"""Writes the one source that can make any call of an API, as runtime/abi/calls.h describes it."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from fairwing import installation
from fairwing.library.api.model import SHARED, Api, Call, Kind, Role, Slot, Trait
from fairwing.library.programs import literal_of
from fairwing.source.words import verb_in

THUNK = "__fairwing_call_"  # and then the hash. Frames of this name are left out of stacks
_NONE = "FW_NONE"
_MOST_COMMON_CONSTANTS, _MARKS = 2048, 64
_MOST_SAMPLES, _LARGEST_SAMPLE_BYTES = 64, 4096
# What these return may change with no change in behaviour.
_WORDING = (
    "version",
    "strerror",
    "error",
    "errmsg",
    "message",
    "msg",
    "date",
    "copyright",
    "flags",
)


class Dispatcher:
    """Each call, and each helper, has a line to itself, so that an error says which it is in."""

    def __init__(self, api: Api, samples: Sequence[bytes] = ()) -> None:
        self._api = api
        self._samples = [at for at in samples if len(at) <= _LARGEST_SAMPLE_BYTES][:_MOST_SAMPLES]
        self._calls = sorted(api.calls, key=lambda each: each.hash)
        self._numbers = {each.key: at for at, each in enumerate(self._calls)}
        self._kinds = {name: at for at, name in enumerate(api.kinds)}
        self._constants = [*dict.fromkeys(api.constants.values())][:_MOST_COMMON_CONSTANTS]
        self._common, self._starts = len(self._constants), dict[tuple[int, ...], int]()
        self._lists: list[int] = []
        self._marks = dict[str, int]()
        for name in (at for call in api.calls for at in (call.name * call.once, call.after) if at):
            self._marks.setdefault(name, 1 << len(self._marks) if len(self._marks) < _MARKS else 0)
        header = installation.runtime_file("linked/dispatcher.h")
        self._lines = [*f'{api.includes}\n#include "{header}"'.split("\n")]
        self._owners: dict[int, list[Call]] = {}  # by line
        for helper in dict.fromkeys(at for call in api.calls for at in call.helpers):
            self._add(helper, [call for call in api.calls if helper in call.helpers])
        for call in self._calls:
            self._add(_thunk(call), [call])
        self.text = "\n".join([*self._lines, *self._tables(), ""])

    def _add(self, line: str, calls: list[Call]) -> None:
        self._lines.append(line)
        self._owners[len(self._lines)] = calls

    def calls_on(self, line: int) -> Sequence[Call]:
        return self._owners.get(line, ())

    def _tables(self) -> Iterator[str]:
        api, places = (
            self._api,
            {at.key: n for n, at in enumerate(c for c in self._api.calls if c.is_public)},
        )
        spare, slots, functions = len(api.functions), list[str](), []
        for call in self._calls:
            result, mark = call.result, self._marks.get(call.name, 0)
            functions.append(
                _row(
                    f"{THUNK}{call.hash}",
                    f"{call.hash}u",
                    places.get(call.key, spare),
                    len(call.slots),
                    len(slots),
                    self._kinds.get(result.kind, _NONE),
                    _traits(result.traits),
                    int(call.repeats),
                    int(call.removes),
                    f"{self._marks.get(call.after, 0)}u",
                    f"{mark * call.once}u",
                    f"{mark}u",
                )
            )
            slots += map(self._slot, call.slots)
        kinds = [*map(self._kind, api.kinds.values())]
        for number, kind in enumerate(api.kinds.values()):
            if self._is_cast(kind):
                base = api.kinds[kind.base].spelling
                cast = f"({base})(({kind.spelling})it){'->get()' * kind.name.startswith(SHARED)}"
                yield f"static void *fw_base_{number}(void *it) {{ return {cast}; }}"
        yield _table("struct fw_function fw_functions", functions, "{0}")
        yield _table("struct fw_slot fw_slots", slots, "{0}")
        yield _table("struct fw_kind fw_kinds", kinds, "{0}")
        yield _table("uint16_t fw_lists", map(str, self._lists), "0")
        yield _table("uint64_t fw_constants", (f"{at % 2**64}u" for at in self._constants), "0")
        yield f"static void fw_set_up(void) {{ {' '.join(api.set_up)} }}"
        yield f"static const char fw_samples[] = {literal_of(b''.join(self._samples))};"
        starts = itertools.accumulate(map(len, self._samples), initial=0)
        yield _table("uint32_t fw_sample_starts", map(str, starts), "0")
        fields = ["fw_functions", len(functions), "fw_slots, fw_kinds, fw_lists, fw_constants"]
        fields += self._common, "fw_samples, fw_sample_starts", len(self._samples), "fw_set_up"
        yield f"const struct fw_api __fairwing_api = {_row(*fields)};"
        yield "FW_DEFINE_HARNESS"

    def _slot(self, slot: Slot) -> str:
        values = tuple(value for _, value in slot.constants)
        if values not in self._starts:
            self._starts[values] = len(self._constants)
            self._constants += values
        return _row(
            f"FW_AS_{slot.role.name}",
            _traits(slot.traits),
            slot.width,
            self._kinds.get(slot.kind, _NONE),
            slot.size,
            f"{slot.mask & (2**31 - 1) if slot.has_contents else slot.mask}u",
            self._starts[values],
            len(values),
        )

    def _is_cast(self, kind: Kind) -> bool:
        is_used = bool(self._api.makers[kind.name])  # or it may be private
        return is_used and bool(kind.base) and self._api.kinds[kind.base].spelling != kind.spelling

    def _kind(self, kind: Kind) -> str:
        spans: list[int] = []
        for calls in (self._api.makers[kind.name], self._api.users[kind.name]):
            spans += len(self._lists), len(calls)
            self._lists += (self._numbers[each.key] for each in calls)
        cast = f"fw_base_{self._kinds[kind.name]}" if self._is_cast(kind) else 0
        destructor = self._numbers.get(kind.destructor, _NONE)
        return _row(self._kinds.get(kind.base, _NONE), destructor, cast, *spans)


def _row(*fields: object) -> str:
    return f"{{{', '.join(map(str, fields))}}}"


def _table(declared: str, rows: Iterable[str], last: str) -> str:
    """C has no empty arrays."""
    return f"static const {declared}[] = {{\n" + ",\n".join([*rows, last]) + "};"


def _traits(traits: Trait) -> str:
    return " | ".join(f"FW_{each.name}" for each in traits) or "0"


def _thunk(call: Call) -> str:
    def value(place: int, is_count: bool) -> str:
        slot, argument = call.slots[place], f"fw[{place}]"
        if is_count:
            return f"{argument}.number"
        if slot.role is Role.REAL:
            return f"(({slot.spelling})fw_real({argument}.number))"
        is_number = slot.role in (Role.NUMBER, Role.CHOICE, Role.DESCRIPTOR)
        given = f"{argument}.number" if is_number else f"(uintptr_t){argument}.pointer"
        return f"(({slot.spelling})({given}{' - 1' * slot.is_numbered}))"

    *lines, expression = call.source(value, "fw_{}".format)
    result, label = call.result, '"' + re.sub(r"[^\w:]", "_", call.name) + '"'
    if result.type.kind == "void":
        lines += [f"{expression};", "return 1;"]
    else:
        lines.append(f"FW_RESULT fw_result = {expression};")
        if result.kind or result.type.kind == "pointer":
            more = " + 1" * (result.type.kind == "integer")  # since null stands for no object
            lines.append(f"fw[{len(call.slots)}].pointer = (void *)((uintptr_t)fw_result{more});")
        elif result.type.kind in ("integer", "enum"):
            lines.append(f"fw[{len(call.slots)}].number = (uint64_t)fw_result;")
        lines += (f"FW_SEE({label}, {each});" for each in _observed(call))
        lines.append("FW_KEEP(fw_result);")
        lines.append(f"return {result.success.format('fw_result') or 1};")
    body = f"FW_TRY {' '.join(lines)} FW_CATCH({label})"
    return f"static int {THUNK}{call.hash}(struct fw_argument *fw) {{ {body} }}"


def _observed(call: Call) -> Iterator[str]:
    """For --against."""
    result = call.result.type
    if verb_in(call.name, _WORDING):
        return
    tells_length = any(each.role is Role.SCRATCH for each in call.slots)  # so it may have no NUL
    if (
        result.kind == "pointer"
        and result.inner
        and result.inner.kind == "char"
        and not tells_length
    ):
        yield "'t', fw_result, 0"
    elif result.kind == "pointer" or call.result.kind:
        yield '\'t\', fw_result ? "a pointer" : "null", 0'
    elif result.is_number or result.kind in ("bool", "enum"):
        form = "f" if result.kind == "real" else "i" if result.is_signed else "u"
        yield f"'{form}', &fw_result, sizeof fw_result"
    elif result.name.startswith("std::basic_string<char"):
        yield "'s', fw_result.data(), fw_result.size()"
