"""A match case, a prefix and a suffix, all on transformed input."""


def target(data):
    text = bytes(byte ^ 0x33 for byte in data)
    match int.from_bytes(text[6:10]):
        case 0x01020304 | 0xFEEDFACE if (
            text.startswith((b"head", b"HEAD")) and text.endswith(b"tail") and len(text) > 13
        ):
            raise RuntimeError
