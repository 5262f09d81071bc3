"""Configures a CMake project, and reads what it would build through CMake's file API."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fairwing.abi.source_table import read_source
from fairwing.errors import SetupError
from fairwing.library.build.layout import is_aside, is_source
from fairwing.library.build.project import Project, Unit, kept_flags
from fairwing.library.build.workshop import Workshop
from fairwing.library.reading.headers import HEADER_SUFFIXES

FILES = ("CMakeLists.txt",)
# The first lets an old project configure. Tests tend to download their frameworks.
_SETTINGS = "CMAKE_POLICY_VERSION_MINIMUM=3.5", "BUILD_TESTING=OFF", "CMAKE_BUILD_TYPE=None"
_OPTIONS_ON = re.compile(r"^(\w+):BOOL=(?:ON|TRUE|YES|1)$", re.I | re.M)
_FOR_EXTRAS = re.compile(r"(\b|_)(test|doc|example|sample|demo|bench|tool|program|man(\b|_))", re.I)
_API = Path(".cmake/api/v1")


def configure(shop: Workshop) -> Project:
    with shop.opened() as is_new:
        if is_new:
            (query := shop.build / _API / "query" / "codemodel-v2").parent.mkdir(parents=True)
            query.touch()
            _configure_without_what_is_missing(shop)
        model = _Model(shop)
        if is_new and (makers := model.makers_of_sources()):
            with contextlib.suppress(SetupError):  # the compiler will say what is missing
                shop.run("cmake", "--build", shop.build, "--parallel", "2", "--target", *makers)
        return model.project()


def _configure_without_what_is_missing(shop: Workshop) -> None:
    """Switches off the options that are named for a missing package, and then those for extras."""
    settings = [*_SETTINGS]
    while True:
        try:
            return shop.run(
                "cmake", "-S", shop.top, "-B", shop.build, *(f"-D{at}" for at in settings)
            )
        except SetupError as error:
            missing = re.search(r"Could NOT find ([A-Za-z0-9]+)", str(error))
            cache = read_source(str(shop.build / "CMakeCache.txt")).decode(errors="replace")
            options = {f"{each}=OFF" for each in _OPTIONS_ON.findall(cache)} - {*settings}
            named = {at for at in options if missing and missing[1].lower() in at.lower()}
            if not (more := named or set(filter(_FOR_EXTRAS.search, options))):
                raise
            settings += sorted(more)


class _Model:
    def __init__(self, shop: Workshop) -> None:
        self._shop, self._replies = shop, shop.build / _API / "reply"
        model = self._read(max(self._replies.glob("codemodel-v2-*")).name)["configurations"][0]
        self._targets = {each["id"]: self._read(each["jsonFile"]) for each in model["targets"]}
        self._folders = [
            self._read(at["jsonFile"]) for at in model["directories"] if "jsonFile" in at
        ]
        libraries = [each for each in self._targets.values() if each["type"].endswith("LIBRARY")]
        own = [each for each in libraries if not self._is_aside(each)]
        self._chosen = [each for each in own if "install" in each] or own
        for target in self._chosen:  # which grows
            self._chosen += [
                at for at in self._needed_by(target) if at in libraries and at not in self._chosen
            ]

    def _is_aside(self, target: dict[str, Any]) -> bool:
        """As a test framework or the bindings for another language are."""
        paths = [self._shop.top / each["path"] for each in target.get("sources", ())]
        own = [at for at in paths if is_source(at) and at.is_relative_to(self._shop.copy)]
        return bool(own) and all(is_aside(each, self._shop.copy) for each in own)

    def _read(self, name: str) -> Any:
        return json.loads((self._replies / name).read_bytes())

    def _needed_by(self, target: dict[str, Any]) -> Iterator[dict[str, Any]]:
        ids = (each["id"] for each in target.get("dependencies", ()))
        return (self._targets[each] for each in ids if each in self._targets)

    def makers_of_sources(self) -> list[str]:
        names = [
            at["name"]
            for each in self._chosen
            for at in self._needed_by(each)
            if at["type"] == "UTILITY"
        ]
        for target in self._chosen:
            paths = (self._shop.top / each["path"] for each in target.get("sources", ()))
            code = (at for at in paths if is_source(at) or at.name.endswith(HEADER_SUFFIXES))
            names += [target["name"]] * (not all(map(Path.exists, code)))
        return [*dict.fromkeys(names)]

    def _units(self, targets: Sequence[dict[str, Any]]) -> list[Unit]:
        units: dict[Path, Unit] = {}
        for target in targets:
            for group in target.get("compileGroups", ()):
                words = [f"-D{each['define']}" for each in group.get("defines", ())]
                words += [f"-I{each['path']}" for each in group.get("includes", ())]
                for each in group.get("compileCommandFragments", ()):
                    words += shlex.split(each["fragment"])
                flags = kept_flags(words, self._shop.build)
                for path in (target["sources"][at]["path"] for at in group["sourceIndexes"]):
                    unit = self._shop.unit(self._shop.top / path, flags)
                    units |= (
                        {unit.source: unit}
                        if is_source(unit.source) and unit.source not in units
                        else {}
                    )
        return [*units.values()]

    def _installed_headers(self) -> Iterator[Path]:
        for installer in (at for each in self._folders for at in each.get("installers", ())):
            for path in installer.get("paths", ()) if installer["type"] != "target" else ():
                full = self._shop.top / (path if isinstance(path, str) else path["from"])
                found = sorted(full.rglob("*")) if full.is_dir() else [full]
                yield from (
                    self._shop.original(at) for at in found if at.name.endswith(HEADER_SUFFIXES)
                )

    def _link_flags(self) -> Iterator[str]:
        """A static library has none of its own, but the programs that use it do."""
        for target in self._targets.values():
            is_user = any(each in self._chosen for each in self._needed_by(target))
            is_user &= not self._is_aside(target)
            for each in target.get("link", {}).get("commandFragments", ()):
                word = each["fragment"]
                is_outside = word.startswith("-l") or (
                    word.startswith("/") and Path(word).is_file()
                )
                if (
                    each["role"] == "libraries"
                    and is_outside
                    and (is_user or target in self._chosen)
                ):
                    yield from shlex.split(word)

    def project(self) -> Project:
        headers = {each: 0 for each in self._installed_headers() if each.is_file()}
        programs = self._units(
            [each for each in self._targets.values() if each not in self._chosen]
        )
        flags = tuple(dict.fromkeys(self._link_flags()))
        return Project(self._shop.root, self._units(self._chosen), [*headers], flags, programs)
