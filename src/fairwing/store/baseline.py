"""--baseline: the findings that were known before a change."""

import base64
import contextlib
import json
from pathlib import Path
from typing import Any

from fairwing.errors import SetupError
from fairwing.model.findings import Known
from fairwing.store.users_files import read_text

_MOST_MEGABYTES = 64


def read_baseline(path: Path) -> dict[str, Known]:
    """By id. One that was fixed is left out, so that it fails the run if it comes back."""
    try:
        findings = json.loads(read_text(path, "--baseline", _MOST_MEGABYTES))["findings"]
        live = [(each, _known(each)) for each in findings if not each.get("fixed")]
        return {key: known for at, known in live for key in (at["id"], *at.get("formerly", ()))}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise SetupError(
            f"--baseline {path} is not a list of findings. Make one with: "
            f"fairwing findings --json > {path}"
        ) from None


def _known(finding: dict[str, Any]) -> Known:
    """Its `input` may have been replaced since, and the other files may be on another machine."""
    if finding.get("reproduces") != "always":
        return Known()
    inputs = [base64.b64decode(at) for at in [finding.get("input_base64")] if at is not None]
    for name in (finding.get("original"), *finding.get("variants", ())):
        with contextlib.suppress(OSError):
            inputs += [Path(name).read_bytes()] if name and Path(name).is_file() else []
    return Known(tuple(dict.fromkeys(inputs)), tuple(finding.get("targets", ())))
