"""Turns what the headers declare into the calls that can be made, and says why others cannot."""

import re
from collections import Counter
from collections.abc import Collection

from fairwing.library.api import rules as choices
from fairwing.library.api.arguments import Arguments
from fairwing.library.api.by_hand import VOID, calls_by_hand
from fairwing.library.api.callbacks import is_allocator
from fairwing.library.api.draft import NULL
from fairwing.library.api.kinds import CREATING, INITIALISING
from fairwing.library.api.knowledge import Knowledge
from fairwing.library.api.model import (
    MAX_SLOTS,
    MEMORY,
    NO_TRAITS,
    SHARED,
    Api,
    Call,
    Kind,
    Result,
    Role,
    Trait,
    Unmakeable,
)
from fairwing.library.api.objects import struct_for
from fairwing.library.reading.declarations import Prototype, Type
from fairwing.source.words import FORMAT, listed, parts_of, verb_in, words_of

_DETACHING = listed("detach unlink remove pop take steal release extract dequeue")
_REMOVING = _DETACHING + listed("delete erase clear reset free destroy close end parse load read")
_REMOVING += listed("next step replace resize swap copy set")
_FOR_THE_PROCESS = listed("set register unregister default cleanup shutdown reset config enable")
_FOR_THE_PROCESS += listed("disable plugin plugins hooks setup add install limit pop remove")
_FOR_THE_PROCESS += listed("terminate deinit end load")
_WORKING = listed("parse compress decompress encode decode convert format map")
_WAITING = ("sleep", "wait", "lock", "mutex")
_STOPPING = (*_WAITING, "exit", "abort", "panic", "fatal", "longjmp")
_NETWORK = ("http", "ftp", "socket", "connect", "listen")
_ASKING = ("is", "isa", "has", "can", "empty", "equal", "compare", "cmp", "operator", "get")
_GOOD = re.compile(r"(^|_|::|[a-z])(OK|Ok|SUCCESS|Success|NO_?ERROR|NoError)$")
_ZERO, _OTHER = r"\b(?:0|(?<!non-)zero|false)\b", r"\b(?:1|true|non-?zero)\b(?<!-1)"
_SUCCEEDS = r"{0}[^.;,]{{0,20}}\b(succe(ss|ed)|ok\b)|succe(ss|ed)\w*[^.;,]{{0,24}}{0}"
_FAILS = r"{0} (on|upon|in case of|if there (is|was)) (an? )?(error|failure)"
_CONDITIONS = {"zero": "{} == 0", "nonzero": "{} != 0", "nonnegative": "{} >= 0", "always": ""}
_SAID_OF_RESULT = {
    "borrowed": re.compile(r"\bborrowed|(must|should|do) not (be )?free|\bowned by", re.I),
    "owned": re.compile(
        r"caller (must|should|is responsible)[^.]*(free|delet|destroy|releas)", re.I
    ),
}


def plan(knowledge: Knowledge, includes: str) -> Api:
    declared, kinds = knowledge.declared, knowledge.kinds
    if not declared.cxx:  # C++ has two more ways to free
        kinds.all.setdefault(MEMORY, Kind(MEMORY, "void *", destructor="free"))
    overloads = Counter(each.name for each in declared.functions)
    calls, left_out = [], {}
    for function in declared.functions:
        try:
            call = _call_of(function, knowledge)
            _refuse_if_unwanted(function, call, knowledge)
        except Unmakeable as reason:
            left_out[function.name] = str(reason)
            continue
        if overloads[function.name] > 1 or function.owner:
            types = ",".join(each.type.spelling for each in function.parameters)
            call.key += f"({types}){'const' * bool(function.owner and function.owner.is_const)}"
        calls.append(call)
    calls += calls_by_hand(knowledge, calls)
    distinct = [*{each.hash: each for each in calls}.values()]
    set_up = [f"{each.expression};" for each in _setting_up(distinct, knowledge)]
    return Api(
        declared.cxx, includes, distinct, kinds.all, declared.constants, set_up, left_out
    ).without({})


def _call_of(function: Prototype, knowledge: Knowledge) -> Call:
    defined = knowledge.symbols.defined
    if function.is_template:
        raise Unmakeable("it is a template")
    if function.symbol and not function.is_defined and function.symbol not in defined:
        raise Unmakeable("none of the sources defines it")
    last = function.parameters[-1:]
    is_printing = function.is_variadic and any(
        words_of(each.name) & (FORMAT | {"msg"}) for each in last
    )
    if function.is_variadic and not is_printing:
        raise Unmakeable("nothing says what its `...` takes")
    arguments, owner = Arguments(function, knowledge), function.owner
    callee = function.name
    if owner and function.is_constructor:
        record = knowledge.declared.records[owner.name]
        if record.is_abstract or not record.can_be_deleted:
            raise Unmakeable("only a subclass can call it")
        callee = f"new {owner.name}"
    elif owner:
        traits = NO_TRAITS if owner.is_const else Trait.IS_CHANGED
        spelling = f"{'const ' * owner.is_const}{owner.name} *"
        given = arguments.add_object("object", knowledge.kinds.of(owner), traits, spelling)
        callee = f"{given}->{function.short_name}"
    passed = []
    for place, parameter in enumerate(function.parameters):
        try:
            is_format = is_printing and parameter is last[0]
            passed.append(arguments.give_format(place) if is_format else arguments.give(place))
        except Unmakeable:
            if parameter.has_default:
                break
            is_optional = any(NULL.fullmatch(text) for text, _ in arguments.passed(place))
            if is_allocator(parameter) or not is_optional:
                raise
            passed.append("0")
    expression, result = _result_of(
        function, f"{callee}({', '.join(passed)})", arguments, knowledge
    )
    if len(arguments.slots) > MAX_SLOTS:
        raise Unmakeable(f"it has more than {MAX_SLOTS} parameters")
    call = Call(
        function.name,
        function.name,
        arguments.slots,
        expression,
        result,
        arguments.before,
        arguments.helpers,
    )
    call.parameter_names = [each.name for each in function.parameters]
    call.parameter_slots = [*map(arguments.places.get, range(len(function.parameters)))]
    is_changing = any(Trait.IS_CHANGED in each.traits for each in call.slots)
    is_destroying = any(Trait.IS_DESTROYED in each.traits for each in call.slots)
    is_removing = verb_in(function.short_name, _REMOVING) or function.short_name == "operator="
    call.removes = is_destroying or (is_changing and bool(is_removing))
    return call


def _result_of(
    function: Prototype, expression: str, arguments: Arguments, knowledge: Knowledge
) -> tuple[str, Result]:
    """The expression is changed to give a pointer, if it gives an object."""
    kinds, result, owned = knowledge.kinds, function.result, Trait.IS_OWNED
    if function.owner and function.is_constructor:
        return expression, Result(_pointer_to(function.owner), kinds.of(function.owner), owned)
    if result.name.startswith("std::unique_ptr<") and result.inner and kinds.of(result.inner):
        made = Result(_pointer_to(result.inner), kinds.of(result.inner), owned, "{} != 0")
        return f"{expression}.release()", made
    kind, record = kinds.of(result), result.item or result
    if kind and knowledge.is_data(record):
        kind = ""
    if kind and result.kind == "record" and result.is_class:
        success = "{}->get() != 0" if kind.startswith(SHARED) else ""
        return f"new {result.name}({expression})", Result(_pointer_to(result), kind, owned, success)
    if kind and result.kind == "record":
        place = struct_for(arguments, "result", kind, result, kinds.all[kind].spelling)
        return f"*{place} = {expression}", Result(VOID)
    constness = Trait.IS_CONST if record.is_const else NO_TRAITS
    if kind and result.kind in ("reference", "rvalue"):
        made = Result(_pointer_to(record), kind, Trait.IS_BORROWED | constness)
        return f"__builtin_addressof({expression})", made
    if result.kind == "pointer" and record.is_byte and not kind and MEMORY in kinds.all:
        kind = "" if record.is_const else MEMORY
    if not kind:
        makes = any(each.role is Role.MADE and each.kind != MEMORY for each in arguments.slots)
        return expression, Result(result, success=_success_of(function, makes, knowledge))
    success = "{} >= 0" if result.is_signed else "{} != 0"
    return expression, Result(
        result,
        kinds.for_function(kind, function.name),
        _ownership_of(function, knowledge) | constness,
        success,
    )


def _pointer_to(record: Type) -> Type:
    return Type("pointer", f"{'const ' * record.is_const}{record.spelling} *", 64, inner=record)


def _ownership_of(function: Prototype, knowledge: Knowledge) -> Trait:
    """Where nothing is said, the caller owns a new block that no other object points at."""
    guess, evidence = "watched", ""
    said = [rule for rule, pattern in _SAID_OF_RESULT.items() if pattern.search(function.comment)]
    verbs = _DETACHING if function.result.item else CREATING
    if function.result.item and function.result.item.is_const:
        guess = "borrowed"
    elif len(said) == 1:
        guess, evidence = said[0], "its comment"
    elif verb := verb_in(function.short_name, verbs):
        guess, evidence = "owned", f"its name has {verb}"
    rule = knowledge.rules.choose(function.name, "result", choices.RESULT, guess, evidence)
    return {"owned": Trait.IS_OWNED, "borrowed": Trait.IS_BORROWED}.get(rule, NO_TRAITS)


def _success_of(function: Prototype, makes: bool, knowledge: Knowledge) -> str:
    """`makes`: it hands out an object through a parameter, so its result is a status."""
    result, guess, evidence = function.result, "always", ""
    if result.kind == "pointer":
        return "{} != 0"
    if result.kind not in ("integer", "bool", "enum"):
        return ""
    is_question = verb_in(function.short_name, _ASKING) and not any(
        at.type.item and at.type.item.kind != "record" and not at.type.item.is_const
        for at in function.parameters
    )
    is_zero, is_one = (
        bool(re.search(f"{_SUCCEEDS.format(good)}|{_FAILS.format(bad)}", function.comment, re.I))
        for good, bad in ((_ZERO, _OTHER), (_OTHER, _ZERO))
    )
    if result.kind == "bool" or any("bool" in at.lower() for at in result.aliases):
        guess = "always" if is_question else "nonzero"
    elif result.kind == "enum":
        has_good_zero = any(_GOOD.search(name) and not value for name, value in result.values)
        guess = "zero" if has_good_zero and not is_question else "always"
    elif is_zero != is_one:
        guess, evidence = "zero" if is_zero else "nonzero", "its comment"
    elif makes and any(
        _GOOD.search(at) and not n for at, n in knowledge.declared.constants.items()
    ):
        guess = "zero"
    elif result.is_signed and not verb_in(function.short_name, ("compare", "cmp", "strcmp")):
        guess = "nonnegative"
    rule = knowledge.rules.choose(function.name, "success", choices.SUCCESS, guess, evidence)
    return ("(int)" if result.kind == "enum" and rule != "always" else "") + _CONDITIONS[rule]


def _refuse_if_unwanted(function: Prototype, call: Call, knowledge: Knowledge) -> None:
    name, guess, evidence = function.short_name, "skipped", ""
    has_object = any(
        each.role in (Role.OBJECT, Role.STRUCT) and each.kind != MEMORY
        for each in call.slots
        if Trait.MAY_BE_NULL not in each.traits
    )
    is_alone = not has_object and not set(call.makes) - {MEMORY}
    is_stopping = verb_in(name, _WAITING if function.owner else _STOPPING)
    if counting := knowledge.kinds.forbidden.get(function.name):
        evidence = f"references are counted, so only {counting} may call it"
    elif function.never_returns or (is_stopping and "on" not in parts_of(name)):
        evidence = "it may wait, or never return"
    elif set(parts_of(name)) & set(_NETWORK) and knowledge.symbols.may_use_network:
        evidence = "it may use the network"
    elif is_alone and _is_for_the_process(function, call):
        evidence = "it may change something for the whole process"
    elif re.search(r"(^|[*/.;]\s*|only |call(ed)? (this )?)once\b", function.comment, re.I):
        guess, evidence = "once", "its comment"
    else:
        guess = "allowed"
    rule, *others = knowledge.rules.choose(
        function.name, "call", choices.CALLING, guess, evidence
    ).split()
    if rule == "skipped":
        raise Unmakeable(evidence if guess == rule else f"{choices.FILE_NAME} says to skip it")
    call.once, call.after = rule == "once", "".join(others)


def _is_for_the_process(function: Prototype, call: Call) -> bool:
    """Of a function that takes no object and makes none."""
    name = function.short_name
    given = [each for each in call.slots if each.has_contents and each.role is not Role.PADDED]
    takes_bytes = any(at.role is Role.BYTES and Trait.ENDS_IN_NUL not in at.traits for at in given)
    if takes_bytes or (given and verb_in(name, _WORKING)) or verb_in(name, ["get"]):
        return False
    is_initial = verb_in(name, INITIALISING) and function.parameters
    # With nothing to work on, it can only keep a callback for later.
    keeps_callback = call.helpers and all(each.role is Role.SUPPLY for each in given)
    return bool(verb_in(name, _FOR_THE_PROCESS) or is_initial or keeps_callback)


def _setting_up(calls: Collection[Call], knowledge: Knowledge) -> list[Call]:
    """Where there are many, the one that the project's own programs call most is enough."""
    found = [
        each
        for each in calls
        if each.is_public
        and not (each.slots or each.makes or each.helpers)
        and verb_in(each.name, INITIALISING[:3])
    ]
    shown = Counter(
        at for each in knowledge.examples.sequences for at in {(use.name, use.file) for use in each}
    )
    files = Counter(name for name, _ in shown)
    return found if len(found) <= 2 else [max(found, key=lambda each: files[each.name])]
