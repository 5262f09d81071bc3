"""Converts a Markdown-like text to HTML. Text that cannot be converted raises MarkupError."""

import contextlib
import html
import re
from urllib.parse import urlsplit

HEADING = re.compile(r"(#{1,6}) +(.*)")
ITEM = re.compile(r"(?:[-*]|(\d{1,9})\.) +(.*)")
DEFINITION = re.compile(r"\[([^\]]+)\]: *(\S+)")
RULER = re.compile(r"\|[-:| ]+")
INLINE = re.compile(
    r"`(?P<code>[^`]+)`"
    r"|\*\*(?P<strong>.+?)\*\*"
    r"|\*(?P<em>[^*]+)\*"
    r"|(?P<image>!)?\[(?P<label>[^\[\]]*)\](?:\((?P<url>[^)]*)\)|\[(?P<ref>[^\]]*)\])"
    r"|<(?P<auto>\w+:[^ >]+)>"
    r"|&#(?P<entity>\d{1,8}|x[0-9a-fA-F]{1,8});"
)
ALIGNMENTS = {(True, True): "center", (False, True): "right"}


class MarkupError(Exception):
    """The text is not valid markup."""


def tag(name, body, **attributes):
    pairs = "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items() if value)
    return f"<{name}{pairs}>{body}</{name}>"


def safe_url(url):
    # BUG malformed_url: urlsplit raises ValueError for a malformed host
    scheme = urlsplit(url).scheme
    return url if scheme in ("", "http", "https", "mailto") else "#"


def character(reference):
    code = int(reference[1:], 16) if reference.startswith("x") else int(reference)
    # BUG entity_range: the code may be beyond Unicode
    return html.escape(chr(code))


def cells(line):
    return [cell.strip() for cell in line.strip().strip("|").split("|")]


def take_while(lines, start, wanted):
    end = start
    while end < len(lines) and wanted(lines[end]):
        end += 1
    return lines[start:end], end


def is_prose(line):
    return bool(line.strip()) and not line.startswith(("#", ">", "```")) and not ITEM.match(line)


class Converter:
    def __init__(self):
        self.links = {}

    def convert(self, text):
        lines = []
        for line in text.expandtabs(4).splitlines():
            if found := DEFINITION.fullmatch(line):
                self.links[found[1].lower()] = found[2]
            else:
                lines.append(line)
        return self.blocks(lines)

    def inline(self, text):
        parts, position = [], 0
        for found in INLINE.finditer(text):
            parts += [html.escape(text[position : found.start()]), self.span(found)]
            position = found.end()
        return "".join(parts) + html.escape(text[position:])

    def span(self, found):
        kind = found.lastgroup
        if kind == "code":
            return tag("code", html.escape(found[kind]))
        if kind in ("strong", "em"):
            return tag(kind, self.inline(found[kind]))
        if kind == "entity":
            return character(found[kind])
        if kind == "auto":
            return tag("a", html.escape(found[kind]), href=safe_url(found[kind]))
        return self.link(found)

    def link(self, found):
        url = found["url"]
        if url is None:
            name = (found["ref"] or found["label"]).lower()
            # BUG undefined_link: the reference may have no definition
            url = self.links[name]
        if found["image"]:
            return tag("img", "", src=safe_url(url), alt=found["label"])
        return tag("a", self.inline(found["label"]), href=safe_url(url))

    def blocks(self, lines):
        # BUG deep_nesting: quotes and lists may nest without limit
        out, i = [], 0
        while i < len(lines):
            line = lines[i]
            if not line.strip():
                i += 1
            elif found := HEADING.match(line):
                out.append(tag(f"h{len(found[1])}", self.inline(found[2])))
                i += 1
            elif line.startswith("```"):
                code, i = take_while(lines, i + 1, lambda line: not line.startswith("```"))
                if i == len(lines):
                    raise MarkupError("unclosed code block")
                out.append(tag("pre", html.escape("\n".join(code)), lang=line[3:].strip()))
                i += 1
            elif line.startswith(">"):
                quoted, i = take_while(lines, i, lambda line: line.startswith(">"))
                inner = [line[1:].removeprefix(" ") for line in quoted]
                out.append(tag("blockquote", self.blocks(inner)))
            elif ITEM.match(line):
                items, i = self.items(lines, i)
                out.append(items)
            elif line.startswith("|") and i + 1 < len(lines) and RULER.fullmatch(lines[i + 1]):
                rows, i = take_while(lines, i, lambda line: line.startswith("|"))
                out.append(self.table(rows))
            else:
                # BUG stray_hash: a line that starts with # but is no heading is never consumed
                prose, i = take_while(lines, i, is_prose)
                if prose:
                    out.append(tag("p", self.inline(" ".join(prose))))
        return "\n".join(out)

    def items(self, lines, i):
        start, out = ITEM.match(lines[i])[1], []
        while i < len(lines) and (found := ITEM.match(lines[i])):
            rest, i = take_while(lines, i + 1, lambda line: line.startswith("  "))
            out.append(tag("li", self.blocks([found[2], *(line[2:] for line in rest)])))
        return tag("ol" if start else "ul", "".join(out), start=start), i

    def table(self, lines):
        header, ruler, *body = map(cells, lines)
        aligns = [ALIGNMENTS.get((rule.startswith(":"), rule.endswith(":"))) for rule in ruler]
        rows = [self.row("th", header, aligns)]
        rows += [self.row("td", row, aligns) for row in body]
        return tag("table", "".join(rows))

    def row(self, name, row, aligns):
        out = []
        # BUG wide_row: a row may have more cells than the ruler
        for column, cell in enumerate(row):
            out.append(tag(name, self.inline(cell), align=aligns[column]))
        return tag("tr", "".join(out))


def target(data):
    with contextlib.suppress(MarkupError):
        Converter().convert(data.decode("utf-8", "replace"))
