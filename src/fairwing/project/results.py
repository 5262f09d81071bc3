"""Where a project's results are, for the commands that are given no folder."""

import os
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.project.description import find_project
from fairwing.store.campaigns import campaigns_under, holds_campaigns
from fairwing.store.folder import DEFAULT_PARENT


def usual_folder() -> Path | None:
    """None: whatever the default folder here holds, which wins over a project further up."""
    is_here = holds_campaigns(DEFAULT_PARENT) or bool(campaigns_under(DEFAULT_PARENT))
    try:
        project = find_project()
    except SetupError:
        if is_here:
            return None
        raise
    if not project or (is_here and project.home != Path.cwd()):
        return None
    # The command may have overridden `out`, as the GitHub Action does.
    folders = [project.home / at for at in (project.options.out, DEFAULT_PARENT) if at]
    if found := next(filter(holds_campaigns, folders), None):
        return found
    if is_here:
        return None
    raise SetupError(
        f"there is no campaign in {os.path.relpath(folders[0])}/; run fairwing fuzz, or name the "
        "folder that was its --out"
    )
