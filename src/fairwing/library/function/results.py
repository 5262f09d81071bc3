"""Writes a harness for FILE:FUNCTION that also says what the function returned and wrote."""

import re
from collections.abc import Iterator, Mapping, Sequence

from fairwing.library.function.arguments import Argument, Purpose
from fairwing.library.function.writing import Writer
from fairwing.library.reading.declarations import Composite, Prototype, Type
from fairwing.source import words

_ARRAYS = (Purpose.BUFFER, Purpose.TEXT, Purpose.ROOM)
_MOST_DEPTH = 3  # of structs and pointers inside one another
_HOLDERS = re.compile(r"std::(?:(vector|array|list|deque|span)|optional|unique_ptr|shared_ptr)<")

_HELPERS = """\
#ifdef __cplusplus
extern "C"
#endif
__attribute__((weak)) void fairwing_observe_as(const char *, int, const void *, size_t);

#define FUZZ_HELPER static __attribute__((unused))
FUZZ_HELPER void fuzz_show(const char *fuzz_label, int fuzz_form, const void *fuzz_it,
                      size_t fuzz_size) {
  if (fairwing_observe_as) fairwing_observe_as(fuzz_label, fuzz_form, fuzz_it, fuzz_size);
}

FUZZ_HELPER void fuzz_show_whole(const char *fuzz_label, int fuzz_form, long long fuzz_it) {
  fuzz_show(fuzz_label, fuzz_form, &fuzz_it, sizeof fuzz_it);
}

FUZZ_HELPER void fuzz_show_real(const char *fuzz_label, double fuzz_it) {
  if (fuzz_it != fuzz_it) fuzz_it = __builtin_nan("");
  fuzz_show(fuzz_label, 'f', &fuzz_it, sizeof fuzz_it);
}

/* True if that is all to be said of a pointer: it is null, or at this place in an argument. */
FUZZ_HELPER int fuzz_show_place(const char *fuzz_label, const void *fuzz_it, const void *fuzz_start,
                           size_t fuzz_size) {
  size_t fuzz_offset = (size_t)((uintptr_t)fuzz_it - (uintptr_t)fuzz_start);
  if (!fuzz_it) fuzz_show(fuzz_label, 't', 0, 0);
  else if (fuzz_start && fuzz_offset <= fuzz_size) fuzz_show_whole(fuzz_label, 'u', fuzz_offset);
  else return 0;
  return 1;
}
"""
# For the standard's types. An overload that takes an int is preferred to one that takes a long.
_CXX_HELPERS = """\
#include <cxxabi.h>
#include <typeinfo>

FUZZ_HELPER void fuzz_show_thrown() {
  const char *fuzz_type = abi::__cxa_current_exception_type()->name();
  fuzz_show("throws", '!', fuzz_type, __builtin_strlen(fuzz_type));
}

#define FUZZ_SHOW(rank, test) \\
  template <class Fuzz> static auto show(const char *fuzz_label, const Fuzz &fuzz_it, rank) \\
      -> decltype(void(test))
struct fuzz_any {
  FUZZ_SHOW(..., 0) {}
  FUZZ_SHOW(int, fuzz_it % 1) { fuzz_show_whole(fuzz_label, 'i', (long long)fuzz_it); }
  FUZZ_SHOW(long, fuzz_it * 0.5) { fuzz_show_real(fuzz_label, fuzz_it); }
  FUZZ_SHOW(int, fuzz_it.substr()) {
    fuzz_show(fuzz_label, 's', fuzz_it.data(), fuzz_it.size() * sizeof *fuzz_it.data());
  }
  FUZZ_SHOW(long, fuzz_it.end()) {
    for (auto &&fuzz_item : fuzz_it) show(fuzz_label, fuzz_item, 0);
    fuzz_show(fuzz_label, 'p', "no more", 7);
  }
  FUZZ_SHOW(int, fuzz_it.second) {
    show(fuzz_label, fuzz_it.first, 0), show(fuzz_label, fuzz_it.second, 0);
  }
};
"""


class ResultWriter(Writer):
    def __init__(
        self,
        signature: Prototype,
        arguments: Sequence[Argument],
        cxx: bool,
        records: Mapping[str, Composite] | None,
    ) -> None:
        """`records` has the fields to look at. With None, only a number that is returned counts."""
        super().__init__(signature, arguments, cxx)
        self._records, self._is_thorough = records or {}, records is not None

    def _more_helpers(self) -> list[str]:
        return [_HELPERS, *[_CXX_HELPERS] * (self._cxx and self._is_thorough)]

    def _after_throw(self) -> Iterator[str]:
        yield from ["fuzz_show_thrown();"] * self._is_thorough

    def _after_return(self) -> Iterator[str]:
        result = self._signature.result
        if not self._is_thorough:
            yield from self._shown("fuzz_result", result, "returns", _MOST_DEPTH + 1)
            return
        yield from self._shown("fuzz_result", result, "returns", 0)
        outputs = [line for at in range(len(self._arguments)) for line in self._output(at)]
        if outputs and result.kind == "integer" and result.is_signed:
            # A negative result mostly says that the outputs mean nothing.
            outputs = ["if (fuzz_result >= 0) {", *outputs, "}"]
        yield from outputs

    def _output(self, at: int) -> Iterator[str]:
        (parameter, role, partner, _), name = self._arguments[at], self._names[at]
        item, label = parameter.type.item, f"sets {parameter.name or f'argument {at + 1}'} to"
        if not item or item.is_const or parameter.type.kind == "rvalue":
            return
        if role in (Purpose.OUT, Purpose.LENGTH, Purpose.CONTAINER):
            yield from self._shown(name, item, label, 0)
        elif role in _ARRAYS:
            count = f"{name}_count"
            if used := self._count_written(partner):  # what lies past that is scratch
                count = f"((size_t){used} < {count} ? (size_t){used} : {count})"
            elif role is Purpose.TEXT and partner is None:
                count = f"__builtin_strlen({name})"
            size = _item_size(name, parameter.type)
            yield f"fuzz_show(\"{label}\", '{'s' if used else 'z'}', {name}, {count} * {size});"

    def _count_written(self, length: int | None) -> str | None:
        """What says how much of a buffer holds a result."""
        if length is not None:
            parameter, role, *_ = self._arguments[length]
            if role is Purpose.LENGTH and parameter.type.kind == "pointer":
                return self._names[length]
        result = self._signature.result
        is_size = any(at.endswith("size_t") for at in (result.spelling, *result.aliases))
        return "fuzz_result" if is_size else None

    def _size_set(self) -> str | None:
        """The variable that the function sets to the size of what it hands out."""
        for name, (parameter, role, *_) in zip(self._names, self._arguments, strict=True):
            is_count = role is Purpose.OUT and (item := parameter.type.item) and item.is_number
            if is_count and words.words_of(parameter.name) & {"len", "length", "size"}:
                return name
        return None

    def _shown(self, value: str, kind: Type, label: str, depth: int) -> Iterator[str]:
        """Statements that record the value of this expression."""
        if kind.kind == "real":
            yield f'fuzz_show_real("{label}", {value});'
        elif kind.kind in ("char", "integer", "bool", "enum"):
            form = "i" if kind.is_signed or kind.kind == "enum" else "u"
            yield f"fuzz_show_whole(\"{label}\", '{form}', (long long){value});"
        elif depth > _MOST_DEPTH:
            return
        elif kind.kind == "record":
            yield from self._record(value, kind, label, depth)
        elif kind.kind == "pointer" and kind.inner and kind.inner.kind != "function":
            yield from self._pointer(value, kind.inner, label, depth)
        elif kind.item and kind.kind != "pointer":
            yield from self._shown(value, kind.item, label, depth)
        elif kind.kind == "array" and kind.inner and kind.bits:
            yield from self._array(value, f"sizeof {value}", kind.inner, label, depth)

    def _pointer(self, value: str, item: Type, label: str, depth: int) -> Iterator[str]:
        blocks = [
            f"{name}, {name}_count * {_item_size(name, each.parameter.type)}"
            for name, each in zip(self._names, self._arguments, strict=True)
            if each.role in _ARRAYS
        ]
        tests = (f'!fuzz_show_place("{label}", {value}, {each})' for each in blocks or ["0, 0"])
        yield f"if ({' && '.join(tests)}) {{"
        if item.is_byte and not depth and (size := self._size_set()):
            yield f"fuzz_show(\"{label}\", 's', {value}, {size} > 0 ? {size} : 0);"
        elif item.kind == "char" and not depth:  # in a struct it may be a slice, with no NUL
            yield f"fuzz_show(\"{label}\", 't', {value}, 0);"
        else:
            yield f'fuzz_show("{label}", \'p\', "a pointer", 9);'
            # One in a struct may lead to an array that is empty.
            if item.kind == "record" and not depth:
                yield from self._record(f"(*{value})", item, label, depth)
        yield "}"

    def _array(self, value: str, size: str, item: Type, label: str, depth: int) -> Iterator[str]:
        if item.kind == "char":
            end = f"(const char *)__builtin_memchr({value}, 0, {size})"
            yield f"fuzz_show(\"{label}\", 's', {value}, {end} ? {end} - {value} : {size});"
        elif item.is_number:
            yield f"fuzz_show(\"{label}\", 'z', {value}, {size});"
        else:
            index = f"fuzz_at_{depth}"
            yield f"for (size_t {index} = 0; {index} < {size} / sizeof *{value}; {index}++) {{"
            yield from self._shown(f"{value}[{index}]", item, f"{label}[]", depth + 1)
            yield "}"

    def _record(self, value: str, kind: Type, label: str, depth: int) -> Iterator[str]:
        if record := self._records.get(kind.name):
            for field in filter(lambda each: each.name, record.fields):
                part, name = f"{value}.{field.name}", f"{label}{' ' * (not depth)}.{field.name}"
                if not (field.is_array and field.type.inner):
                    yield from self._shown(part, field.type, name, depth + 1)
                    continue
                # The last may be declared with no size.
                rest = f"(size_t)((const char *)(&{value} + 1) - (const char *){part})"
                size = rest if field is record.fields[-1] else f"sizeof {part}"
                yield from self._array(part, size, field.type.inner, name, depth + 1)
        elif (holder := _HOLDERS.match(kind.name)) and kind.inner:
            item = f"fuzz_item_{depth}"
            count = f"{value}.size()" if holder[1] else f"!!{value}"
            yield f"fuzz_show_whole(\"{label} a count of\", 'u', {count});"
            yield f"for (auto &&{item} : {value}) {{" if holder[1] else f"if ({value}) {{"
            yield from self._shown(
                item if holder[1] else f"(*{value})", kind.inner, label, depth + 1
            )
            yield "}"
        elif kind.name.startswith("std::") and "unordered" not in kind.name:  # those have no order
            yield f'fuzz_any::show("{label}", {value}, 0);'


def _item_size(name: str, pointer: Type) -> str:
    return f"sizeof *{name}" if pointer.inner and not pointer.inner.is_byte else "1"
