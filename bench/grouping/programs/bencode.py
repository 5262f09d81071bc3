"""Decodes and validates torrent-like metadata.

Malformed metadata raises TorrentError.
"""

import contextlib
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import urlsplit

HASH_SIZE = 20
SCHEMES = {"http": 80, "https": 443, "udp": 6969}


class TorrentError(Exception):
    """The metadata is malformed."""


class Decoder:
    def __init__(self, data: bytes):
        self.data = data
        self.position = 0

    def peek(self) -> bytes:
        if self.position >= len(self.data):
            raise TorrentError("cut short")
        return self.data[self.position : self.position + 1]

    def accept(self, mark: bytes) -> bool:
        found = self.peek() == mark
        self.position += found
        return found

    def number(self, terminator: bytes) -> int:
        end = self.data.find(terminator, self.position, self.position + 21)
        if end < 0:
            raise TorrentError("unterminated number")
        digits, self.position = self.data[self.position : end], end + 1
        # BUG bad_digits: what comes before the terminator may not be a number
        return int(digits)

    def string(self) -> bytes:
        length = self.number(b":")
        if not 0 <= length <= len(self.data) - self.position:
            raise TorrentError("bad string length")
        self.position += length
        return self.data[self.position - length : self.position]

    def sequence(self) -> list:
        items = []
        while not self.accept(b"e"):
            items.append(self.value())
        return items

    def dictionary(self) -> dict:
        entries = {}
        while not self.accept(b"e"):
            key = self.string()
            if key in entries:
                raise TorrentError(f"repeated key {key!r}")
            entries[key] = self.value()
        return entries

    def value(self):
        # BUG deep_nesting: nothing limits the depth
        if self.accept(b"i"):
            return self.number(b"e")
        if self.accept(b"l"):
            return self.sequence()
        if self.accept(b"d"):
            return self.dictionary()
        if self.peek().isdigit():
            return self.string()
        raise TorrentError(f"unexpected {self.peek()!r}")


@dataclass
class Torrent:
    trackers: list[tuple[str, int]]
    files: dict[PurePosixPath, int]
    comment: str


def expect(value, kind: type, what: str):
    if not isinstance(value, kind):
        raise TorrentError(f"{what} must be a {kind.__name__}")
    return value


def require(entries: dict, key: str, kind: type):
    return expect(entries.get(key.encode()), kind, key)


def text(value, what: str) -> str:
    # BUG bad_utf8: the bytes may not be UTF-8
    return expect(value, bytes, what).decode()


def size(entries: dict, key: str) -> int:
    value = require(entries, key, int)
    if value < 0:
        raise TorrentError(f"negative {key}")
    return value


def component(value) -> str:
    name = text(value, "name")
    if name in ("", ".", "..") or "/" in name:
        raise TorrentError(f"unsafe name {name!r}")
    return name


def tracker(value) -> tuple[str, int]:
    # BUG bad_url: urlsplit and its port raise ValueError
    url = urlsplit(text(value, "tracker"))
    if url.scheme not in SCHEMES or not url.hostname:
        raise TorrentError("unusable tracker")
    return url.hostname, url.port or SCHEMES[url.scheme]


def read_trackers(top: dict) -> list[tuple[str, int]]:
    found = [tracker(top[b"announce"])] if b"announce" in top else []
    for tier in expect(top.get(b"announce-list", []), list, "announce-list"):
        found.extend(tracker(url) for url in expect(tier, list, "tier"))
    return found


def read_files(info: dict) -> dict[PurePosixPath, int]:
    root = PurePosixPath(component(info.get(b"name")))
    if b"files" not in info:
        return {root: size(info, "length")}
    files = {}
    for entry in require(info, "files", list):
        # BUG file_entry: the entry may not be a dictionary
        path = root.joinpath(*map(component, require(entry, "path", list)))
        if path in files:
            raise TorrentError(f"repeated file {path}")
        files[path] = size(entry, "length")
    return files


def check_pieces(info: dict, total: int) -> None:
    hashes, extra = divmod(len(require(info, "pieces", bytes)), HASH_SIZE)
    # BUG zero_piece: a length of zero is accepted
    piece_length = size(info, "piece length")
    if extra or hashes != -(-total // piece_length):
        raise TorrentError("wrong number of pieces")


def load(data: bytes) -> Torrent:
    decoder = Decoder(data)
    top = expect(decoder.value(), dict, "metadata")
    if decoder.position != len(data):
        raise TorrentError("trailing bytes")
    trackers = read_trackers(top)
    comment = text(top.get(b"comment", b""), "comment")
    info = require(top, "info", dict)
    files = read_files(info)
    check_pieces(info, sum(files.values()))
    return Torrent(trackers, files, comment)


def target(data):
    with contextlib.suppress(TorrentError):
        load(bytes(data))
