"""Seeds as they lie in people's folders."""

import io
import os
import zipfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from fairwing.errors import SetupError
from fairwing.store.inputs import Inputs


def test_every_file_is_taken_once_and_whatever_is_not_is_named():
    for name in ("seeds/.old/a", "elsewhere/b", "seeds/.git/HEAD", "seeds/.out/corpus/c"):
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(Path(name).name)
    links = {
        "linked": "../elsewhere",
        "twice": "../elsewhere",
        "up": "..",
        "loop": "loop",
        "gone": "x",
    }
    for name, target in links.items():
        Path("seeds", name).symlink_to(target)
    os.mkfifo("seeds/pipe")
    notes = []
    inputs = Inputs([Path("seeds")], note=notes.append, campaign=Path("seeds/.out"))
    assert [source.read() for source in inputs.scan()] == [b"a", b"b"]
    assert inputs.scan() == []
    named = [note.split()[2].rstrip(",:").removeprefix("seeds/") for note in notes]
    assert named == [".git", "gone", "loop", "pipe", "up"]


@given(st.sampled_from([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA]), st.data())
def test_a_damaged_zip_is_read_or_refused_by_name(method, data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        archive.writestr(zipfile.ZipInfo("café"), b"text " * 9, method)
    raw = bytearray(packed.getvalue())
    for _ in range(3):
        raw[data.draw(st.integers(0, len(raw) - 1))] ^= data.draw(st.sampled_from([1, 0x80, 0xFF]))
    Path("seeds.zip").write_bytes(raw)
    try:
        assert all(
            len(source.read()) <= source.size for source in Inputs([Path("seeds.zip")]).scan()
        )
    except SetupError as error:
        assert "seeds.zip" in str(error)
