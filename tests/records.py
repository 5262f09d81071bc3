"""A format of nested records: a tag, a big-endian length of two bytes, and that much payload."""

from hypothesis import strategies as st

from fairwing.model.lengths import Framed, Length

LEAF, GROUP = b"L", b"G"
trees = st.recursive(
    st.text("xyz", min_size=1, max_size=9).map(str.encode),
    lambda children: st.lists(children, min_size=1, max_size=3),
    max_leaves=6,
)


def encoded(tree, at=0):
    """A tree is bytes, or a list of trees."""
    payload, inner = b"", ()
    for child in () if isinstance(tree, bytes) else tree:
        part = encoded(child, at + 3 + len(payload))
        payload, inner = payload + part.data, inner + part.lengths
    tag, payload = (LEAF, tree) if isinstance(tree, bytes) else (GROUP, payload)
    own = Length(at + 1, 2, 1, len(payload), at + 3, at + 3 + len(payload))
    return Framed(tag + len(payload).to_bytes(2, "big") + payload, (own, *inner))


def decoded(data):
    """The list of trees, or None if a length or a tag is wrong."""
    found = []
    while data:
        tag, end = data[:1], 3 + int.from_bytes(data[1:3], "big")
        tree = data[3:end] if tag == LEAF else decoded(data[3:end]) if tag == GROUP else None
        if end > len(data) or tree is None:
            return None
        found, data = [*found, tree], data[end:]
    return found


def leaves(framed):
    return [each for each in framed.lengths if framed.data[each.at - 1 : each.at] == LEAF]
