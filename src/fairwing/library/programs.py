"""Writes the calls that a replay has made as a program that needs nothing of Fairwing's."""

import math
import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from fairwing.library.api.callbacks import LEAVE, SUPPLY
from fairwing.library.api.model import SCRATCH_BYTES, SHARED, Api, Role, Slot, Trait, type_of
from fairwing.library.reading.declarations import declaration
from fairwing.library.steps import Step, Value, contents_at
from fairwing.source.words import parts_of

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "?": "\\077"}
_SPELLINGS = [
    _ESCAPES.get(chr(at)) or (chr(at) if 32 <= at < 127 else f"\\{at:03o}") for at in range(256)
]
_LINE = re.compile(r"(?:\\[0-7]{3}|\\.|.){1,40}")
# Each with the header that it needs. One may use those before it.
_HELPERS = {
    "copy_of(": (
        "string.h",
        """\
/* In a block of just this size, so that a sanitizer sees any access past it. */
static void *copy_of(const char *bytes, size_t size) {
  return memcpy(malloc(size), bytes, size);
}""",
    ),
    "padded(": (
        "string.h",
        f"""\
/* The header does not say how large this has to be. */
static void *padded(const char *bytes, size_t size) {{
  return memcpy(calloc({SCRATCH_BYTES}, 1), bytes, size);
}}""",
    ),
    "file_with(": (
        "stdio.h",
        """\
static FILE *file_with(const char *bytes, size_t size) {
  FILE *file = tmpfile();
  fwrite(bytes, 1, size, file);
  rewind(file);
  return file;
}""",
    ),
    "path_with(": (
        "unistd.h",
        """\
static char *path_with(const char *bytes, size_t size) {
  char *path = strcpy((char *)malloc(32), "/tmp/input-XXXXXX");
  int file = mkstemp(path);
  if (write(file, bytes, size) < 0 || close(file)) abort();
  return path;
}""",
    ),
    "supply(": (
        "string.h",
        """\
static const char *input;
static size_t input_left;
static size_t supply(void *to, size_t size) {
  if (size > input_left) size = input_left;
  memcpy(to, input, size);
  input += size, input_left -= size;
  return size;
}""",
    ),
    "on_error": ("setjmp.h", "static jmp_buf on_error;"),
}


def literal_of(data: bytes) -> str:
    """Octal, since a hexadecimal escape would take in the digits after it."""
    lines = _LINE.findall("".join(map(_SPELLINGS.__getitem__, data))) or [""]
    return "\n      ".join(f'"{each}"' for each in lines)


def program_of(api: Api, steps: Sequence[Step], data: bytes) -> str:
    writer = _Writer(api, steps, data)
    body = "\n".join(f"  {line}" for line in [*api.set_up, *writer.lines()])
    text = "\n\n".join([*writer.helpers, f"int main(void) {{\n{body}\n  return 0;\n}}"])
    text = text.replace(SUPPLY, "supply").replace(f"{LEAVE}()", "longjmp(on_error, 1)")
    headers = {"stdlib.h": 0, "stdint.h": 0} if "intptr_t" in text else {"stdlib.h": 0}
    headers |= {"string.h": 0} if "path_with(" in text else {}
    for name, (header, helper) in reversed(_HELPERS.items()):
        if name in text:
            text, headers = f"{helper}\n\n{text}", headers | {header: 0}
    system = "".join(f"#include <{each}>\n" for each in sorted(headers | {"stdio.h": 0}))
    own = (PurePath(at).name for at in re.findall(r'#include "(.*)"', api.includes))
    return system + "".join(f'#include "{each}"\n' for each in own) + f"\n{text}"


def _without_needless_addresses(code: str) -> str:
    return re.sub(r"&(\w+)->", r"\1.", code).replace("*&", "")


class _Writer:
    def __init__(self, api: Api, steps: Sequence[Step], data: bytes) -> None:
        self._api, self._steps, self._data = api, steps, data
        self.helpers = [*dict.fromkeys(at for step in steps for at in step.call.helpers)]
        self._objects: dict[int, tuple[str, str]] = {}  # expression and type, by name
        self._taken: Counter[str] = Counter()
        self._blocks: list[str] = []  # that are freed at the end

    def _variable(self, wish: str) -> str:
        wish = "_".join(parts_of(wish)[-2:]) or "value"
        self._taken[wish] += 1
        return f"{wish}{self._taken[wish]}"

    def lines(self) -> Iterator[str]:
        steps = self._steps
        for at, step in enumerate(steps):
            if step.turns == 1:
                yield from self._step(step, None)
            elif step.turns:
                kept, self._blocks = self._blocks, []
                lines = self._step(step, "goes_on = {};")
                for inner in steps[at + 1 :]:
                    if inner.turns:
                        break
                    lines += self._step(inner, None)
                yield f"for (int turn = 0, goes_on = 1; goes_on && turn < {step.turns}; turn++) {{"
                yield from (f"  {line}" for line in (*lines, *self._frees()))
                yield "}"
                self._blocks = kept
        yield from self._frees()

    def _frees(self) -> list[str]:
        return [f"free((void *){each});" for each in self._blocks]

    def _step(self, step: Step, verdict: str | None) -> list[str]:
        call, lines = step.call, list[str]()
        given = [self._given(step, place, lines) for place in range(len(call.slots))]
        own: dict[str, str] = {}

        def value(place: int, is_count: bool) -> str:
            return str(step.values[place].number) if is_count else given[place]

        def local(name: str) -> str:
            return own.get(name) or own.setdefault(name, self._variable(name))

        *before, expression = map(_without_needless_addresses, call.source(value, local))
        lines += before
        result, statement = call.result, f"{expression};"
        is_used = any(step.name_of(len(given)) in each.objects for each in self._steps)
        if result.kind:
            name = self._variable(type_of(result.kind).rpartition("::")[2])
            self._objects[step.name_of(len(given))] = name, result.type.spelling
            statement = f"{declaration(result.type.spelling, name)} = {expression};"
            expression = name if is_used or verdict else ""
        if verdict and result.success:
            condition = verdict.format(result.success.format(expression))
            statement = f"{statement} {condition}" if result.kind else condition
        if any(LEAVE in each for each in self.helpers) and not result.kind and expression:
            statement = f"if (!setjmp(on_error)) {statement}"
        elif self._api.cxx and step.has_succeeded is False and not result.kind:
            statement = f"try {{ {statement} }} catch (...) {{{' break; ' * bool(verdict)}}}"
        lines += [statement] if call.expression else []
        if result.kind and result.success and not verdict and is_used:
            lines.append(
                f"if (!({result.success.format(expression)})) return 0;".replace(
                    f"!({expression} != 0)", f"!{expression}"
                )
            )
        return lines

    def _given(self, step: Step, place: int, lines: list[str]) -> str:
        slot, value = step.call.slots[place], step.values[place]
        if slot.role in (Role.NUMBER, Role.CHOICE, Role.REAL):
            return self._number(slot, value.number)
        if not value.address:
            return f"({slot.spelling})NULL" if self._api.cxx else "NULL"
        if slot.role is Role.OBJECT:
            expression, spelling = self._objects.get(value.name, ("NULL", ""))
            if SHARED in spelling and SHARED not in slot.spelling:
                expression += "->get()"
            is_exact = (
                not self._api.cxx
                or not slot.spelling.startswith("const ")
                or spelling == slot.spelling
            )
            return expression if is_exact else f"(({slot.spelling}){expression})"
        if slot.item and slot.role in (Role.STRUCT, Role.MADE, Role.SCRATCH):
            name = self._variable(slot.name if slot.name not in ("", "object") else slot.item)
            lines.append(f"{declaration(slot.item, name)}{'{}' if self._api.cxx else ' = {0}'};")
            if raw := self._data[value.start : value.end].rstrip(b"\0"):
                lines.append(f"__builtin_memcpy(&{name}, {literal_of(raw)}, {len(raw)});")
            self._objects[step.name_of(place)] = (
                (name if slot.role is Role.MADE else f"&{name}"),
                "",
            )
            return f"&{name}"
        return self._buffer(slot, value, lines)

    def _buffer(self, slot: Slot, value: Value, lines: list[str]) -> str:
        data = (
            contents_at(self._data, value)
            if slot.has_contents
            else self._data[value.start : value.end]
        )
        if slot.role is Role.SCRATCH and Trait.MAY_BE_NULL in slot.traits:
            data = b""
        if slot.role is Role.BYTES:
            data = data[: value.number * slot.size]
        text, is_ended = literal_of(data), Trait.ENDS_IN_NUL in slot.traits
        file = f"file_with({text}, {len(data)})"
        if slot.role is Role.SUPPLY:
            lines.append(f"input = {text}, input_left = {len(data)};")
        if slot.role in (Role.SUPPLY, Role.STREAM, Role.DESCRIPTOR):
            return f"fileno({file})" if slot.role is Role.DESCRIPTOR else file
        made = {
            Role.PATH: f"path_with({text}, {len(data)})",
            Role.ROOM: f"calloc({value.number}, {slot.size})",
            Role.BYTES: f"copy_of({text}, {len(data) + is_ended})",
        }.get(slot.role, f"padded({text}, {len(data)})")
        name = self._variable(slot.name or "bytes")
        cast = f"({slot.spelling})" * self._api.cxx
        lines.append(f"{declaration(slot.spelling, name)} = {cast}{made};")
        self._blocks.append(name)
        return name

    def _number(self, slot: Slot, number: int) -> str:
        cast = f"({slot.spelling})" * self._api.cxx
        if slot.role is Role.REAL:
            (real,) = struct.unpack("<d", number.to_bytes(8, "little"))
            special = (
                '__builtin_nan("")' if math.isnan(real) else f"{'-' * (real < 0)}__builtin_inf()"
            )
            return cast + (repr(real) if math.isfinite(real) else special)
        bits = 8 * slot.width
        for name, constant in slot.constants:
            if (constant - number) % (1 << bits) == 0 and not name.isdigit():
                return name if slot.role is Role.CHOICE else cast + name
        if slot.is_signed and number >> bits - 1 & 1:
            number -= 1 << bits
        return f"{cast}{number:#x}" if number >= 1 << 16 else f"{cast}{number}"
