"""What is known of how a project is built."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fairwing.compiler.build import is_cxx
from fairwing.library.reading.headers import CXX_HEADERS, HEADER_SUFFIXES

# Those that change what the code means. The rest are for warnings, output and optimisation.
_WITH_A_VALUE = ("-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros")
_KEPT = re.compile(
    rf"({'|'.join(_WITH_A_VALUE)}|-std=|-stdlib=).+|-pthread|-m(sse|ssse|avx|bmi|aes|pclmul|sha|fma|crc|arch=).*"
    r"|-f(no-)?(exceptions|rtti|strict-aliasing|wrapv|(un)?signed-char|ms-extensions|common|char8_t)"
)
_WITH_A_PATH = re.compile(rf"({'|'.join(_WITH_A_VALUE[2:])})(.+)")
_OLD_DIALECT = re.compile(r"-std=(?!\w+\+\+[12])")
_UNWANTED = re.compile(r"-DNDEBUG(=.*)?|-D_FORTIFY_SOURCE.*")


class Unit(NamedTuple):
    source: Path
    flags: tuple[str, ...] = ()


class Project(NamedTuple):
    root: Path
    units: Sequence[Unit]  # of its libraries
    headers: Sequence[Path] = ()  # the public ones
    link_flags: tuple[str, ...] = ()
    programs: Sequence[Unit] = ()  # its other sources: tests, tools and harnesses
    is_guessed: bool = False  # True: no build system has said so, and a unit may not compile

    @property
    def is_cxx(self) -> bool:
        has_cxx_header = any(each.name.endswith(CXX_HEADERS) for each in self.headers)
        cxx_units = sum(is_cxx(each.source.name) for each in self.units)
        return has_cxx_header or 2 * cxx_units >= max(1, len(self.units))

    def headers_made_in(self, folder: Path) -> dict[str, str]:
        """Their texts, by the names under which they are included."""
        folders = {Path(at[2:]) for each in self.units for at in each.flags if at.startswith("-I")}
        made = {each for each in folders if each.is_relative_to(folder)}
        return {
            str(path.relative_to(each)): path.read_text(errors="replace")
            for each in sorted(made)
            for path in sorted(each.rglob("*"))
            if path.name.endswith(HEADER_SUFFIXES) and "CMakeFiles" not in path.parts
            if not any((at / path.relative_to(each)).exists() for at in folders - made)
        }

    def flags_for_users(self, cxx: bool) -> list[str]:
        """Those of its commonest unit, with the folders of all, and with no old dialect."""
        alike = Counter(each.flags for each in self.units if is_cxx(each.source.name) == cxx)
        flags = [*(alike.most_common(1)[0][0] if alike else ())]
        flags += (at for each in self.units for at in each.flags if at.startswith("-I"))
        flags += (f"-iquote{each.parent}" for each in self.headers)
        return [each for each in dict.fromkeys(flags) if not _OLD_DIALECT.match(each)]

    def unit_for(self, source: Path) -> Unit:
        """Of a program that uses its libraries, whether or not the build knows it."""
        flags = (
            *self.flags_for_users(is_cxx(source.name)),
            *(
                f"-I{at}"
                for at in {each.parent for each in self.headers if "include" not in each.parts}
            ),
        )
        return next(
            (each for each in self.programs if each.source == source and not self.is_guessed),
            Unit(source, flags),
        )


def kept_flags(words: Sequence[str], folder: Path) -> tuple[str, ...]:
    """Of a compiler's command that runs in this folder. Assertions stay on."""

    def joined() -> Iterator[str]:
        rest = iter(words)
        for word in rest:
            if word in ("-Xclang", "-o", "-MF", "-MT", "-MQ"):
                next(rest, "")
            else:
                yield word + next(rest, "") if word in _WITH_A_VALUE else word

    def anchored(word: str) -> str:
        match = _WITH_A_PATH.fullmatch(word)
        return f"{match[1]}{folder / match[2]}" if match and (folder / match[2]).exists() else word

    return tuple(
        anchored(at) for at in joined() if _KEPT.fullmatch(at) and not _UNWANTED.fullmatch(at)
    )
