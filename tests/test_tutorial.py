"""The tutorial, followed to the letter."""

import os
import re
from pathlib import Path

from support import BIN, ROOT, findings, run

TEXT = (ROOT / "docs/tutorial.md").read_text()


def test_the_tutorial_goes_from_a_bug_to_its_fix():
    for name, source in re.findall(r"(?s)this as `(\S+)`.*?```c\n(.*?)```", TEXT):
        Path(name).write_text(source)
    lines = "".join(re.findall(r"(?s)```sh\n(.*?)```", TEXT)).splitlines()
    said = ""
    for line in lines:
        status = int(match[1]) if (match := re.search(r"# exits with (\d)", line)) else 0
        env = {"PATH": f"{BIN}:{os.environ['PATH']}"}
        done = run("/bin/sh", "-c", line, expect=status, env=env)
        said += done.stdout + done.stderr
    assert "setting.c:6 in read_port" in said and "is fixed: stack-buffer-overflow" in said
    assert [each["fixed"] for each in findings(".fairwing/harness")] == [True]
