"""Calls that are nested 400 deep, in a text that must be balanced before it is evaluated."""


def depth_of(text):
    depth = 0
    while text.startswith("neg(") and text.endswith(")"):
        text, depth = text[4:-1], depth + 1
    return depth if text.isdigit() else 0


def target(data):
    if [None] * depth_of(data.decode("latin-1")) > [None] * 400:
        raise LookupError("solved")
