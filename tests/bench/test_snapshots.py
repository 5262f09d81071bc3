from pathlib import Path

from bench.snapshots import Snapshots


def test_a_snapshot_keeps_files_that_the_engine_later_deletes(tmp_path: Path) -> None:
    corpus = tmp_path / "corpus"
    snapshots = Snapshots(corpus, tmp_path / "store")
    snapshots.take(1)
    (corpus / "state").mkdir(parents=True)
    (corpus / "entry").write_text("old")
    snapshots.take(2)
    (corpus / "entry").unlink()
    (corpus / "entry").write_text("new")
    snapshots.take(3)
    contents = {when: [file.read_text() for file in files] for when, files in snapshots.taken}
    assert contents == {1: [], 2: ["old"], 3: ["new"]}
