"""Handles frames of an RPC protocol: a type byte, a two-byte length and a payload."""

import contextlib
import json
import struct
import sys
import zlib
from dataclasses import dataclass, field

MAX_PAYLOAD = 1 << 16


class ProtocolError(Exception):
    """The peer is at fault."""


def require(condition, message):
    if not condition:
        raise ProtocolError(message)


def invariant(condition, message):
    if not condition:
        raise AssertionError(message)


class Cursor:
    def __init__(self, data):
        self.data = data
        self.position = 0

    @property
    def left(self):
        return len(self.data) - self.position

    def take(self, count):
        require(count <= self.left, "truncated")
        self.position += count
        return self.data[self.position - count : self.position]

    def unpack(self, layout):
        """Read fixed fields. The caller checks that they are there."""
        values = struct.unpack_from(layout, self.data, self.position)
        self.position += struct.calcsize(layout)
        return values

    def text(self):
        (length,) = self.take(1)
        return self.take(length).decode()  # BUG text_encoding: UnicodeDecodeError is let out


@dataclass
class Channel:
    name: str
    window: int
    calls: list = field(default_factory=list)

    def spend(self, amount):
        self.window -= amount
        invariant(self.window >= 0, f"the window of {self.name} is {self.window}")


class Connection:
    def __init__(self):
        self.channels = {}
        self.peer = None

    def feed(self, data, compressed=False):
        cursor = Cursor(data)
        while cursor.left:
            require(cursor.left >= 3, "short header")
            kind, length = cursor.unpack(">cH")
            payload = Cursor(cursor.take(length))
            if kind == b"Z" and not compressed:
                self.on_compressed(payload)
            else:
                require(kind in self.HANDLERS, "unknown frame")
                self.HANDLERS[kind](self, payload)

    def channel(self, payload):
        (number,) = payload.take(1)
        require(number in self.channels, "no such channel")
        return self.channels[number]

    def on_compressed(self, payload):
        # BUG inflate_error: zlib.error is let out
        inner = zlib.decompressobj().decompress(payload.take(payload.left), MAX_PAYLOAD)
        self.feed(inner, compressed=True)

    def on_hello(self, payload):
        self.peer = payload.text()

    def on_open(self, payload):
        require(payload.left >= 2, "short open")  # BUG open_size: the fields take three bytes
        number, window = payload.unpack(">BH")
        self.channels[number] = Channel(payload.text(), window)

    def on_ping(self, payload):
        # BUG ping_size: the size of the payload is not checked
        sequence, sent = payload.unpack(">HI")
        if sequence == 0 and sent:
            print(f"rpc: {self.peer!r} restarted", file=sys.stderr)

    def on_data(self, payload):
        channel = self.channel(payload)
        # BUG window_exceeded: data beyond the window must be refused as the peer's fault
        channel.spend(payload.left)

    def on_call(self, payload):
        channel = self.channel(payload)
        method = payload.text()
        try:
            request = json.loads(payload.take(payload.left))
        except (ValueError, RecursionError) as error:
            raise ProtocolError("bad JSON") from error
        # BUG request_shape: the JSON need not be an object
        if "id" in request:
            channel.calls.append((method, request["id"]))
        elif request.get("urgent"):
            channel.calls.insert(0, (method, None))

    HANDLERS = {  # noqa: RUF012
        b"H": on_hello,
        b"O": on_open,
        b"P": on_ping,
        b"D": on_data,
        b"C": on_call,
    }


def target(data):
    with contextlib.suppress(ProtocolError):
        Connection().feed(bytes(data))
