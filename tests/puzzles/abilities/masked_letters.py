"""Letters that one comparison takes in turn, each after an xor."""


def target(text: str) -> None:
    wanted = [ord(letter) ^ 0x15 for letter in "open the gate now"]
    if len(text) >= 17 and all(ord(a) ^ 0x15 == b for a, b in zip(text, wanted, strict=False)):
        raise LookupError("solved")
