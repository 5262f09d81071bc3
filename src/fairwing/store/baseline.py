"""--baseline: the findings that were known before a change."""

import json
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.store.users_files import read_text

_MOST_MEGABYTES = 64


def read_baseline(path: Path) -> frozenset[str]:
    """Their ids. One that was fixed is left out, so that it fails the run if it comes back."""
    try:
        findings = json.loads(read_text(path, "--baseline", _MOST_MEGABYTES))["findings"]
        live = [each for each in findings if not each.get("fixed")]
        return frozenset(key for each in live for key in (each["id"], *each.get("formerly", ())))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise SetupError(
            f"--baseline {path} is not a list of findings. Make one with: "
            f"fairwing findings --json > {path}"
        ) from None
