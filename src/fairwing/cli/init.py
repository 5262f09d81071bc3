"""fairwing init"""

import os
from pathlib import Path
from typing import Annotated

from fairwing import terminal
from fairwing.cli.options import option
from fairwing.errors import SetupError
from fairwing.project.description import find_project
from fairwing.project.discovery import as_file, discover
from fairwing.store.results import write_all


def init(
    build: Annotated[Path | None, option("DIR", "The folder of a compile_commands.json.")] = None,
) -> None:
    """Write what `fairwing fuzz` finds in this checkout as a project file."""
    if (existing := find_project()) and existing.file:
        raise SetupError(
            f"{os.path.relpath(existing.file)} is there already; edit it, or move it away"
        )
    found = discover(build, lambda text: terminal.remark(f"note: {text}", "yellow"))
    path = found.home / "fairwing.toml"
    text = as_file(found, build and Path(os.path.relpath(build, found.home)))
    write_all({path: text.encode(errors="replace")})
    names = terminal.one_line(", ".join(found.targets))
    terminal.result(f"Wrote {os.path.relpath(path)}, with {names}. Next, run: fairwing fuzz")
