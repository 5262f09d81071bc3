"""How an option is described, and how a set of them is filled from what a user wrote."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from fairwing.options.values import Value


class Flag(NamedTuple):
    """libFuzzer's name for an option."""

    name: str
    default: int | str
    help: str
    convert: Callable[[Any], Any]  # to the option's value; None leaves the option alone
    is_in_files: bool = False  # True: NAME.options may set it


class Option(NamedTuple):
    value: Value | None  # None: a switch
    help: str  # empty: only libFuzzer's flag sets it
    default: str | None = None  # as a user would write it
    repeats: bool = False
    flag: Flag | None = None


def option(value: Value, help: str, default: str | None = None, flag: Flag | None = None) -> Any:
    parsed = None if default is None else value.parse("", default)
    return _field(parsed, Option(value, help, default, flag=flag))


def repeated(value: Value, help: str, flag: Flag | None = None) -> Any:
    return _field((), Option(value, f"{help} Repeatable.", repeats=True, flag=flag))


def switch(help: str) -> Any:
    return _field(False, Option(None, help))


def flag_only(flag: Flag) -> Any:
    return _field(flag.convert(flag.default), Option(None, "", flag=flag))


def _field(default: object, described: Option) -> Any:
    return dataclasses.field(default=default, metadata={Option: described})


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    given: frozenset[str] = frozenset()  # the names of those that the user has set

    @classmethod
    def _described(cls) -> dict[str, Option]:
        fields = dataclasses.fields(cls)
        return {each.name: each.metadata[Option] for each in fields if each.metadata}

    @classmethod
    def offered(cls) -> dict[str, Option]:
        """By the command and by `fairwing.fuzz`."""
        return {name: each for name, each in cls._described().items() if each.help}

    @classmethod
    def flags(cls) -> dict[str, Flag]:
        return {name: each.flag for name, each in cls._described().items() if each.flag}

    @classmethod
    def parse(cls, written: Mapping[str, Any], **others: Any) -> Self:
        """From text or Python's own values, by name. None is as good as nothing."""
        offered = cls.offered()
        parsed = {
            name: _parse(spelled(name), offered[name], value)
            for name, value in written.items()
            if value is not None
        }
        return cls(**parsed, **others, given=frozenset(parsed))

    def with_flags(self, flags: Mapping[str, int | str]) -> Self:
        """These are by libFuzzer's names, and give way to what the user has set."""
        converted = {
            name: flag.convert(flags[flag.name])
            for name, flag in self.flags().items()
            if flag.name in flags and name not in self.given
        }
        changes = {name: value for name, value in converted.items() if value is not None}
        return dataclasses.replace(self, **changes, given=self.given.union(changes))

    def differs(self, name: str) -> bool:
        """From its default."""
        return bool(getattr(self, name) != getattr(type(self), name))

    def words(self, names: Iterable[str]) -> list[str]:
        """For a command line that gives these options the same values."""
        words = []
        for name in filter(self.differs, names):
            described, value = self.offered()[name], getattr(self, name)
            for each in value if described.repeats else [value]:
                shown = f"={described.value.show(each)}" if described.value else ""
                words.append(spelled(name) + shown)
        return words


def _parse(name: str, described: Option, written: Any) -> Any:
    if not described.value:
        return bool(written)
    if isinstance(written, Mapping):
        texts = [f"{key}={value}" for key, value in written.items()]
    elif isinstance(written, Iterable) and not isinstance(written, str | type):
        texts = list(map(_text, written))
    else:
        texts = [_text(written)]
    if described.repeats:
        return tuple(described.value.parse(name, each) for each in texts)
    return described.value.parse(name, ",".join(texts))


def _text(value: object) -> str:
    if isinstance(value, type):  # of an exception
        is_bare = value.__module__ in ("builtins", "__main__")
        return value.__name__ if is_bare else f"{value.__module__}.{value.__name__}"
    if isinstance(value, float):
        return f"{value:f}".rstrip("0").removesuffix(".")
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
