"""Writes the source of a harness, or of a skeleton if some arguments are unknown."""

from collections.abc import Iterator, Sequence

from fairwing.library.function.arguments import INPUTS, Argument, Purpose
from fairwing.library.reading.declarations import Prototype, Type, declaration

# The user's source comes first, with all its names and macros. So every name here has a prefix, and
# builtins stand in for the headers, which declare names that the source is free to use.
_HELPERS = {
    "fuzz_take(": """\
/* Numbers come from the end of the input, so that its start stays as a sample has it. */
static void fuzz_take(void *fuzz_to, size_t fuzz_count) {
  if (fuzz_count > fuzz_left) fuzz_count = fuzz_left;
  fuzz_left -= fuzz_count;
  if (fuzz_count) __builtin_memcpy(fuzz_to, fuzz_next + fuzz_left, fuzz_count);
}""",
    "fuzz_below(": """\
static size_t fuzz_below(size_t fuzz_limit) {
  uint16_t fuzz_number = 0;
  fuzz_take(&fuzz_number, fuzz_limit > 256 ? 2 : 1);
  return fuzz_number % fuzz_limit;
}""",
    "fuzz_until_nul(": """\
static size_t fuzz_until_nul(void) {
  size_t fuzz_count = 0;
  while (fuzz_count < fuzz_left && fuzz_next[fuzz_count]) fuzz_count++;
  return fuzz_count;
}""",
    "fuzz_copy(": """\
/* The next bytes, and then zeroes, in a block that ends there so that any overflow shows. */
static void *fuzz_copy(size_t fuzz_count, size_t fuzz_zeroes) {
  void *fuzz_block = __builtin_calloc(fuzz_count + fuzz_zeroes, 1);
  if (fuzz_count) __builtin_memcpy(fuzz_block, fuzz_next, fuzz_count);
  fuzz_next += fuzz_count;
  fuzz_left -= fuzz_count;
  return fuzz_block;
}""",
    "fuzz_keep(": """\
/* Or the optimiser could drop a call whose result is not used. */
static void fuzz_keep(const void *fuzz_it) { __asm__ volatile("" : : "r"(fuzz_it) : "memory"); }""",
    "fmemopen(": """\
#ifndef __cplusplus /* stdio.h hides it under -std=c99 and -std=c11 */
FILE *fmemopen(void *, size_t, const char *);
#endif""",
    "__lsan_": """\
/* The signature does not say how to free what it hands out, so that is not taken for a leak. */
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak)) void __lsan_ignore_object(const void *);
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);
#ifdef __cplusplus
}
#endif""",
}
_OWN_NAMES = "take below until_nul copy keep next left input input_size result object"
_SUFFIXES = ("", "_count", "_block", "_values")


def hands_out_memory(signature: Prototype, arguments: Sequence[Argument]) -> bool:
    return any(map(_may_own, _results(signature, arguments)))


def _results(signature: Prototype, arguments: Sequence[Argument]) -> list[Type]:
    outs = (each.parameter.type.inner for each in arguments if each.role is Purpose.OUT)
    return [signature.result, *filter(None, outs)]


def _may_own(kind: Type) -> bool:
    """A class with methods is taken to free what it owns."""
    return kind.kind == "pointer" or (
        kind.kind == "record" and kind.has_pointers and not kind.is_class
    )


class Writer:
    def __init__(self, signature: Prototype, arguments: Sequence[Argument], cxx: bool) -> None:
        self._signature, self._arguments, self._cxx = signature, arguments, cxx
        self._names = list(_variables_for(signature))
        self._passed = list(self._names)
        self._after: list[str] = []

    def source(self, included: str, gaps: Sequence[str], lacks_object: bool) -> str:
        body = "\n".join(f"  {line}" for line in self._body(lacks_object))
        helpers: list[str] = []
        for name, text in reversed(_HELPERS.items()):
            helpers[:0] = [text] if name in body + "".join(helpers) else []
        errors = [f'#error "fill in the gap, and delete this line: {gap}"' for gap in gaps]
        entry = 'extern "C" ' * self._cxx + "int LLVMFuzzerTestOneInput"
        parts = [
            f"/* A harness for {self._signature.name}, written from its signature. */",
            *(["\n".join(errors)] if errors else []),
            "/* The source is included, so do not also compile it by itself. */\n"
            "#define main fuzz_replaced_main\n"
            "#define LLVMFuzzerTestOneInput fuzz_replaced_harness\n"
            f'#include "{included}"\n#undef main\n#undef LLVMFuzzerTestOneInput',
            "#include <stddef.h>\n#include <stdint.h>",
            "static const uint8_t *fuzz_next;\nstatic size_t fuzz_left;",
            *helpers,
            *self._more_helpers(),
            f"{entry}(const uint8_t *fuzz_input, size_t fuzz_input_size) {{\n"
            f"  fuzz_next = fuzz_input;\n  fuzz_left = fuzz_input_size;\n{body}\n  return 0;\n}}\n",
        ]
        return "\n\n".join(parts)

    def _more_helpers(self) -> list[str]:
        return []

    def _after_return(self) -> Iterator[str]:
        yield from ()

    def _after_throw(self) -> Iterator[str]:
        yield from ()

    def _body(self, lacks_object: bool) -> Iterator[str]:
        numbered = list(enumerate(self._arguments))
        inputs = [(at, each) for at, each in numbered if each.role in INPUTS]
        for at, each in numbered:
            if each.role not in (*INPUTS, Purpose.LENGTH, Purpose.END):
                yield from self._fixed(at, each)
        for at, each in inputs:
            yield from self._input(at, each, is_last=at == inputs[-1][0])
        for at, each in numbered:
            if each.role in (Purpose.LENGTH, Purpose.END):
                yield self._measure(at, each)
        if (owner := self._signature.owner) and lacks_object:
            yield f"{owner.name} fuzz_object; /* GAP: set it up */"
        elif owner and not self._signature.is_constructor:
            yield f"{owner.name} fuzz_object{{}};"
        yield from self._call()
        yield from self._after

    def _zeroed(self, spelling: str, name: str, is_record: bool = False) -> str:
        value = "{}" if self._cxx else " = {0}" if is_record else " = 0"
        return f"{declaration(spelling, name)}{value};"

    def _fixed(self, at: int, argument: Argument) -> Iterator[str]:
        name, kind = self._names[at], argument.parameter.type
        value = kind.inner if kind.inner and kind.kind in ("reference", "rvalue") else kind
        if argument.role is Purpose.NUMBER:
            yield self._zeroed(value.spelling, name)
            yield f"fuzz_take(&{name}, sizeof {name});"
        elif argument.role is Purpose.CHOICE:
            choices = [name for name, _ in value.choices]
            yield f"const {value.spelling} {name}_values[] = {{{', '.join(choices)}}};"
            yield f"{value.spelling} {name} = {name}_values[fuzz_below({len(choices)})];"
        elif argument.role is Purpose.ROOM:
            most, size = min(1 << 16, self._most(argument)), _size_of(kind)
            yield f"size_t {name}_count = {most} - fuzz_below({most});"
            pointer = _writable(kind)
            yield f"{pointer}{name} = ({pointer})__builtin_calloc({name}_count, {size});"
            self._after += [f"fuzz_keep({name});", f"__builtin_free({name});"]
        elif argument.role is Purpose.OUT and kind.inner:
            yield self._zeroed(kind.inner.spelling, name, kind.inner.kind == "record")
            self._passed[at] = ("&" if kind.kind == "pointer" else "") + name
            self._after.append(f"fuzz_keep(&{name});")
            if kind.inner.kind == "pointer":
                self._after.append(f"if (__lsan_ignore_object) __lsan_ignore_object({name});")
        else:
            spelling = (
                value.spelling if "void" not in value.spelling or "*" in value.spelling else ""
            )
            zeroed = self._zeroed(spelling or "void *", name, value.kind == "record")
            yield f"{zeroed} /* GAP: {argument.why} */"

    def _most(self, argument: Argument) -> int:
        """That its length can say."""
        kind = self._arguments[argument.partner or 0].parameter.type
        if argument.partner is None or self._arguments[argument.partner].role is Purpose.END:
            return 1 << 31
        kind = kind.inner if kind.kind == "pointer" and kind.inner else kind
        return min(1 << 31, (1 << kind.bits - kind.is_signed) - 1)

    def _input(self, at: int, argument: Argument, is_last: bool) -> Iterator[str]:
        name, kind, role = self._names[at], argument.parameter.type, argument.role
        held = kind.inner if kind.inner and kind.kind != "record" else kind
        container = held.container if role is Purpose.CONTAINER else None
        item = container[1] if container else held
        size = "1" if item.is_byte or role is Purpose.FILE else f"sizeof({item.spelling})"
        is_cut_at_nul = role is Purpose.TEXT and not is_last and argument.partner is None
        if is_cut_at_nul:
            yield f"size_t {name}_count = fuzz_until_nul();"
        else:
            available = "fuzz_left" if is_last else "fuzz_below(fuzz_left + 1)"
            yield f"size_t {name}_count = {available}{f' / {size}' * (size != '1')};"
            if not is_last:
                yield f"if ({name}_count > fuzz_left / {size}) {name}_count = fuzz_left / {size};"
        if (most := self._most(argument)) < 1 << 30:
            yield f"if ({name}_count > {most}) {name}_count = {most};"
        count = f"{name}_count{f' * {size}' * (size != '1')}"
        block = f"{name}_block" if container or role is Purpose.FILE else name
        pointer = "char *" if role is Purpose.FILE else declaration(item.spelling, "*")
        yield f"{pointer}{block} = ({pointer})fuzz_copy({count}, {int(role in _ENDED)});"
        if is_cut_at_nul:
            yield "if (fuzz_left) fuzz_next++, fuzz_left--;"
        if container:
            end = f"{block} + {name}_count" if container[0] == "vector" else f"{name}_count"
            yield f"{_spelled(held, container)} {name}({block}, {end});"
            self._passed[at] = {"pointer": f"&{name}", "rvalue": f"std::move({name})"}.get(
                kind.kind, name
            )
        elif role is Purpose.FILE:
            yield f'FILE *{name} = fmemopen({block}, {name}_count, "rb");'
            yield f"if (!{name}) {{ __builtin_free({block}); return 0; }}"
            self._after.append(f"fclose({name});")
        elif self._cxx and held.is_const:  # for the right overload
            self._passed[at] = f"({kind.spelling}){name}"
        self._after.append(f"__builtin_free({block});")

    def _measure(self, at: int, argument: Argument) -> str:
        name, kind = self._names[at], argument.parameter.type
        other = self._names[argument.partner or 0]
        if self._arguments[argument.partner or 0].role is Purpose.GAP:
            return f"{self._zeroed(kind.spelling, name)} /* GAP: it goes with {other} */"
        if argument.role is Purpose.END:
            return f"{declaration(kind.spelling, name)} = ({kind.spelling}){other} + {other}_count;"
        if kind.kind == "pointer" and kind.inner:
            kind, self._passed[at] = kind.inner, f"&{name}"
        return f"{kind.spelling} {name} = {other}_count;"

    def _call(self) -> list[str]:
        signature, result = self._signature, self._signature.result
        name = f"fuzz_object.{signature.short_name}" if signature.owner else None
        if signature.owner and signature.is_constructor:
            name = f"(void){signature.owner.name}"
        # In brackets, since a macro may have the same name.
        call = f"{name or f'({signature.name})'}({', '.join(self._passed)})"
        lines = [f"{call};"]
        if result.kind != "void":
            lines = [f"{'auto &&' if self._cxx else '__auto_type '}fuzz_result = {call};"]
            lines.append("fuzz_keep((const void *)&fuzz_result);")
        if result.kind == "pointer":
            lines.append(
                "if (__lsan_ignore_object) __lsan_ignore_object((const void *)fuzz_result);"
            )
        lines += self._after_return()
        if self._cxx:
            caught = "} catch (...) { /* an exception is how it refuses an input */"
            lines = ["#ifdef __cpp_exceptions", "try {", "#endif", *(f"  {at}" for at in lines)]
            lines += ["#ifdef __cpp_exceptions", caught, *self._after_throw(), "}", "#endif"]
        results = _results(signature, self._arguments)
        if any(each.kind == "record" and _may_own(each) for each in results):
            lines = ["if (__lsan_disable) __lsan_disable();", *lines]
            lines.append("if (__lsan_enable) __lsan_enable();")
        return lines


_ENDED = (Purpose.TEXT, Purpose.FILE)


def _variables_for(signature: Prototype) -> Iterator[str]:
    taken = {signature.name, *(f"fuzz_{each}" for each in _OWN_NAMES.split())}
    for number, parameter in enumerate(signature.parameters, 1):
        name = f"fuzz_{parameter.name or number}"
        while not taken.isdisjoint(name + suffix for suffix in _SUFFIXES):
            name += str(number)
        taken.update(name + suffix for suffix in _SUFFIXES)
        yield name


def _writable(pointer: Type) -> str:
    return declaration(pointer.inner.spelling if pointer.inner else "void", "*")


def _size_of(pointer: Type) -> str:
    return f"sizeof({item.spelling})" if (item := pointer.inner) and not item.is_byte else "1"


def _spelled(kind: Type, container: tuple[str, Type]) -> str:
    """Without the arguments that templates have by default."""
    template, item = container
    if item.kind == "char" and template.startswith("basic_"):
        return f"std::{template.removeprefix('basic_')}"
    is_default = "," not in kind.name or template != "vector"
    return (
        f"std::{template}<{'const ' * item.is_const}{item.spelling}>" if is_default else kind.name
    )
