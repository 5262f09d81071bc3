"""Rewrites a finding's input in today's encoding, which outlasts more changes to the target."""

from fairwing.store.finding_files import FindingFiles, Record
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.replayer import Replayer
from fairwing.triage.shrink.shrink import fails_like


def migrate(
    files: FindingFiles, record: Record, replayer: Replayer, data: bytes, diagnosis: Diagnosis
) -> None:
    """`data` is its input, and has just failed so."""
    layout = diagnosis.report.account.layout
    if not layout or data.startswith(layout.header) or files.inputs(record) != [data]:
        return
    again = fails_like(replayer, [encoded := layout.encoded()], diagnosis.signature)
    if again and again.report.account.source == diagnosis.report.account.source:
        files.write_input(record, encoded)
