"""What a Python target offers a campaign: seeds, and a place where plain pytest finds failures."""

from collections.abc import Callable, Sequence
from pathlib import Path

from fairwing.errors import SetupError, explained
from fairwing.model.findings import Finding, id_of
from fairwing.model.messages import TargetHints
from fairwing.store.corpus_files import name_of
from fairwing.store.inputs import Inputs, Source, in_memory
from fairwing.store.results import write_all


def seeds(hints: TargetHints, users: Sequence[Source], max_length: int) -> list[Source]:
    """Beside the user's own."""
    sources = [in_memory("a seed", data) for data in hints.seeds if len(data) <= max_length]
    if hints.saved_inputs and (folder := Path(hints.saved_inputs)).is_dir():
        sources += Inputs([folder]).scan()
    # A sample of the text or bytes that a test takes has no header.
    return sources + [_after(hints.header, each) for each in users if hints.header]


def _after(header: bytes, source: Source) -> Source:
    return Source(source.name, source.size + len(header), lambda: header + source.read())


def save(
    findings: Sequence[Finding], hints: TargetHints, case: str, note: Callable[[str], None]
) -> dict[str, Path]:
    """Returns the files, by id. Each `case` of a test may need another input for the same bug."""
    saved = {}
    suffix = f"-{id_of([ascii(case)])[:6]}" if case else ""
    for finding in findings if hints.saved_inputs else ():
        path = Path(hints.saved_inputs, f"{finding.kind}-{finding.id}{suffix}")
        try:
            data = finding.input.read_bytes()
            if path.is_file() and path.read_bytes() != data:  # that one may have been committed
                path = path.with_name(f"{path.name}-{name_of(data)[:6]}")
            write_all({path: data})
            saved[finding.id] = path
        except (OSError, SetupError) as error:
            note(f"plain pytest will not replay {finding.id}: {explained(error)}")
    return saved
