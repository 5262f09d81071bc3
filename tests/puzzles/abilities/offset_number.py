"""Bytes that are compared one by one, each after an offset of its own."""


def target(data: bytes) -> None:
    codes = [byte + 3 * at + 1 for at, byte in enumerate(data[:10])]
    if len(codes) < 10 or codes[0] != 110 or codes[1] != 77 or codes[2] != 203 or codes[3] != 41:
        return
    if codes[4] != 150 or codes[5] != 98 or codes[6] != 231 or codes[7] != 64:
        return
    if codes[8] == 187 and codes[9] == 120:
        raise LookupError("solved")
