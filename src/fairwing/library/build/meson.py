"""Configures a Meson project, and reads what it would build from Meson's own account."""

import contextlib
import json
from pathlib import Path
from typing import Any

from fairwing.errors import SetupError
from fairwing.library.build.layout import is_aside, is_source
from fairwing.library.build.project import Project, Unit, kept_flags
from fairwing.library.build.workshop import Workshop
from fairwing.library.reading.headers import HEADER_SUFFIXES

FILES = ("meson.build",)


def configure(shop: Workshop) -> Project:
    def read(name: str) -> Any:
        return json.loads((shop.build / "meson-info" / f"intro-{name}.json").read_bytes())

    with shop.opened() as is_new:
        if is_new:
            shop.run("meson", "setup", "--wrap-mode=nodownload", shop.build, shop.top)
        targets = read("targets")
        if is_new and (
            made := [at for each in targets if each["type"] == "custom" for at in each["filename"]]
        ):
            with contextlib.suppress(SetupError):  # the compiler will say what is missing
                shop.run("ninja", "-k0", *(Path(each).relative_to(shop.build) for each in made))
        units: dict[bool, dict[Path, Unit]] = {True: {}, False: {}}
        link_flags: list[str] = []
        for target in targets:
            is_own = "library" in target["type"] and not is_aside(
                Path(target["defined_in"]), shop.copy
            )
            for group in target["target_sources"]:
                words = group["parameters"]
                if "linker" in group and is_own:
                    link_flags += (
                        at
                        for at in words
                        if at.startswith("-l") or (at.startswith("/") and Path(at).is_file())
                    )
                for path in map(
                    Path, (*group.get("sources", ()), *group.get("generated_sources", ()))
                ):
                    unit = shop.unit(path, kept_flags(words, shop.build))
                    units[is_own] |= {unit.source: unit} if is_source(path) else {}
        installed = (shop.original(Path(each)) for each in read("installed"))
        headers = [
            each for each in installed if each.name.endswith(HEADER_SUFFIXES) and each.is_file()
        ]
        own, programs = ([*units[each].values()] for each in (True, False))
        return Project(shop.root, own, headers, tuple(dict.fromkeys(link_flags)), programs)
