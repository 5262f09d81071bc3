"""A template engine with {{ name|filter:argument }}, {% if %}, {% for %} and {% include %}."""

import functools
import re

TOKEN = re.compile(r"(\{\{.*?\}\}|\{%.*?%\})", re.DOTALL)
CONTEXT = {"title": "Report", "count": 3, "items": ["a", "b"], "user": {"name": "Ada"}, "none": []}
PARTIALS = {"header": "<h1>{{ title }}</h1>"}
MAX_NESTING = 8
FILTERS = {}


class TemplateError(Exception):
    """The template is at fault."""


def template_filter(*types):
    def register(function):
        @functools.wraps(function)
        def checked(value, argument):
            if not isinstance(value, types):
                raise TemplateError(f"{function.__name__} cannot take {type(value).__name__}")
            return function(value, argument)

        FILTERS[function.__name__] = checked
        return checked

    return register


def element(sequence, index):
    return sequence[index]


@template_filter(str)
def upper(value, argument):
    return value.upper()


@template_filter(str, list)
def first(value, argument):
    return element(value, 0)  # BUG first_empty: the value may be empty


@template_filter(str, int)
def formatted(value, argument):
    if re.search(r"\d{4}", argument):
        raise TemplateError("too wide")
    return format(value, argument)  # BUG format_spec: errors of format() are let out


def resolve(path, scope):
    value = scope
    for part in path.strip().split("."):
        if isinstance(value, dict):
            value = value.get(part, "")
        elif isinstance(value, list) and re.fullmatch("[0-9]{1,6}", part):
            value = element(value, int(part))  # BUG path_index: the index may be out of range
        else:
            raise TemplateError(f"cannot look up {part}")
    return value


def evaluate(expression, scope):
    path, *filters = expression.split("|")
    value = resolve(path, scope)
    for call in filters:
        name, _, argument = call.strip().partition(":")
        value = FILTERS[name](value, argument)  # BUG unknown_filter: there may be no such filter
    return value


def parse(source):
    stack = [[]]
    for token in TOKEN.split(source):
        if token.startswith("{{"):
            stack[-1].append(("value", token[2:-2], None))
        elif token.startswith("{%"):
            keyword, _, rest = token[2:-2].strip().partition(" ")
            if keyword == "end":
                stack.pop()  # BUG stray_end: there may be no open block
            elif keyword == "include":
                stack[-1].append((keyword, rest, None))
            elif keyword in ("if", "for", "define") and len(stack) < MAX_NESTING:
                body = []
                stack[-1].append((keyword, rest, body))
                stack.append(body)
            else:
                raise TemplateError(f"bad tag {keyword}")
        elif token:
            stack[-1].append(("text", token, None))
    if len(stack) > 1:
        raise TemplateError("unclosed block")
    return stack[0]


class Renderer:
    def __init__(self):
        self.partials = {name: parse(source) for name, source in PARTIALS.items()}

    def render(self, nodes, scope):
        return "".join(getattr(self, f"on_{kind}")(text, body, scope) for kind, text, body in nodes)

    def on_text(self, text, body, scope):
        return text

    def on_value(self, text, body, scope):
        return str(evaluate(text, scope))

    def on_if(self, text, body, scope):
        return self.render(body, scope) if evaluate(text, scope) else ""

    def on_for(self, text, body, scope):
        name, _, expression = text.partition(" in ")
        values = evaluate(expression, scope)
        if not isinstance(values, list):
            raise TemplateError("not a list")
        return "".join(self.render(body, {**scope, name: value}) for value in values)

    def on_define(self, text, body, scope):
        self.partials[text] = body
        return ""

    def on_include(self, text, body, scope):
        # BUG include_cycle: a partial may include itself, directly or not
        return self.render(self.partials.get(text, []), scope)


def target(data):
    try:
        return Renderer().render(parse(data.decode("latin-1")), CONTEXT)
    except TemplateError:
        return None
