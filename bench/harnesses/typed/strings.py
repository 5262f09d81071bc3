"""Five planted bugs in code that handles strings."""

from hypothesis import assume, given
from hypothesis import strategies as st
from planted import PlantedBug

HEX_DIGITS = "0123456789abcdefABCDEF"


def parse_header(line: str) -> tuple[str, list[str]] | None:
    """Split an HTTP header into its name and its values."""
    name, colon, rest = line.partition(":")
    if not colon or not name or name != name.strip():
        return None
    values = [value.strip() for value in rest.split(",")]
    if name == "Cookie":
        return name, [pair.strip() for pair in rest.split(";")]
    if name == "Content-Length":
        return (name, values[:1]) if values[0].isdigit() else None
    if name == "Transfer-Encoding" and "chunked" in values and values[-1] != "chunked":
        # The body would be read as chunks although another coding wraps them.
        raise PlantedBug("strings:parse_header")
    return name, values


def split_words(command: str) -> list[str] | None:
    """Split a command line at spaces, honouring quotes and backslashes."""
    words, word, quote = [], "", ""
    chars = iter(command)
    for char in chars:
        if char == "\\" and quote != "'":
            escaped = next(chars, None)
            if escaped is None:
                # Nothing follows the backslash, so this reads past the end.
                raise PlantedBug("strings:test_split_words")
            word += escaped
        elif char == quote:
            quote = ""
        elif char in "'\"" and not quote:
            quote = char
        elif char == " " and not quote:
            words.append(word)
            word = ""
        else:
            word += char
    return None if quote else [each for each in [*words, word] if each]


@given(st.text())
def test_split_words(command):
    split_words(command)


def version_key(version: str) -> tuple[list[int], int, int] | None:
    """Make a sort key for a version such as 1.4.2 or 2.0-rc1."""
    release, dash, suffix = version.partition("-")
    parts = release.split(".")
    if not all(part.isdecimal() and len(part) <= 6 for part in parts):
        return None
    numbers = [int(part) for part in parts]
    if not dash:
        return numbers, 4, 0
    for rank, stage in enumerate(("dev", "alpha", "beta", "rc")):
        if suffix.startswith(stage):
            serial = suffix[len(stage) :]
            if stage == "beta" and len(numbers) == 3 and serial.startswith("."):
                # The dotted form of semantic versions reaches int() with its dot.
                raise PlantedBug("strings:test_version_key")
            if not serial.isdecimal() or len(serial) > 6:
                return None
            return numbers, rank, int(serial)
    return None


@given(st.text(alphabet="0123456789.-abcdehlprtv", max_size=24))
def test_version_key(version):
    assume(version)
    version_key(version)


def render_field(template: str, value: str) -> str | None:
    """Fill the first {{name|filter}} of a template with a value."""
    before, opened, rest = template.partition("{{")
    if not opened:
        return template
    field, closed, after = rest.partition("}}")
    if not closed:
        return None
    for name in field.split("|")[1:4]:
        if name == "upper":
            value = value.upper()
        elif name == "trim":
            value = value.strip()
        elif name == "initial":
            if value and not value.split():
                # The check for an empty value misses a blank one, which has no first word.
                raise PlantedBug("strings:render_field")
            value = value.split()[0][0] if value else ""
        else:
            return None
    return before + value + after


def resolve_static(target: str) -> str | None:
    """Map the target of a request to a path below the static folder."""
    path = target.partition("?")[0]
    if not path.startswith("/static/") or ".." in path:
        return None
    first, *escapes = path.removeprefix("/static/").split("%")
    decoded = [first]
    for piece in escapes:
        if len(piece) < 2 or piece[0] not in HEX_DIGITS or piece[1] not in HEX_DIGITS:
            return None
        decoded.append(chr(int(piece[:2], 16)) + piece[2:])
    segments = []
    for segment in "".join(decoded).split("/"):
        if segment == "..":
            if not segments:
                # The check for dots ran before decoding, so this leaves the folder.
                raise PlantedBug("strings:resolve_static")
            segments.pop()
        elif segment not in ("", "."):
            segments.append(segment)
    return "/".join(segments)
