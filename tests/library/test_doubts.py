"""Which failures may be the caller's fault. Nothing is run."""

from pathlib import Path

import pytest

from fairwing.library.api.callbacks import RETURNS_NONE
from fairwing.library.api.model import MEMORY, Call, Result, Role, Slot, Trait
from fairwing.library.doubts import Case, Symptom
from fairwing.library.reading.declarations import Type
from fairwing.library.reading.examples import Examples, Use
from fairwing.library.steps import Step, Value, are_of
from fairwing.model.sequences import head_of

OBJECT = Slot("it", Role.OBJECT, "thing *", Trait.IS_CHANGED, 1, "thing")
TEXT = Slot("text", Role.BYTES, "const char *", Trait.ENDS_IN_NUL)
INDEX = Slot("index", Role.NUMBER, "int", width=1, mask=255, is_free=True)
LEVEL = INDEX._replace(name="level", constants=[("LEVEL_BEST", 9)])
ROOM = Slot("out", Role.SCRATCH, "char *", is_guess=True)
OVERFLOW = "heap-buffer-overflow", "on address 0x5020"


def step(number, name, *arguments, fails=True):
    slots = [slot for slot, _ in arguments]
    call = Call(
        name,
        name,
        slots,
        "",
        Result(Type("void", "void")),
        parameter_names=[at.name for at in slots],
    )
    return Step(number, call, 0, 9, 1, [value for _, value in arguments], None if fails else True)


def thing(name=31):
    return OBJECT, Value(0, 0x9000_0000 + name, 0, 0, name)


def number(slot, value):
    return slot, Value(value, 0, 0, 0)


PARSE = step(0, "parse", (TEXT, Value(3, 0x7000_0000, 0, 3)), fails=False)


def doubt(last, error, text, function="helper", examples=None, **more):
    case = Case([PARSE, last], Symptom("crash", error, text, function, **more))
    return case.plain_doubt({"parse", "use"}) or case.doubt_of_fewest(examples or Examples())


def test_an_overflow_deep_in_the_library_has_none():
    assert not doubt(step(1, "use", thing(), number(INDEX, 0)), *OVERFLOW)


def test_an_index_is_the_callers_to_check_where_it_is_used_at_once():
    assert "keep `index` in range" in doubt(
        step(1, "use", thing(), number(INDEX, 0)), *OVERFLOW, "use"
    )


@pytest.mark.parametrize(("level", "is_doubted"), [(0, False), (1, False), (9, False), (77, True)])
def test_a_number_has_to_be_plain_or_named(level, is_doubted):
    assert bool(doubt(step(1, "use", thing(), number(LEVEL, level)), *OVERFLOW)) == is_doubted


def test_memory_of_a_guessed_size_is_not_the_librarys():
    last = step(1, "use", thing(), (ROOM, Value(0, 0x4000_0000, 0, 0)))
    assert "needs for `out`" in doubt(last, "SEGV", "on unknown address 0x40100000")
    assert not doubt(last, *OVERFLOW)


def test_an_assertion_at_the_entry_is_a_precondition_unless_it_is_the_standard_librarys():
    last = step(1, "use", thing())
    assert "may require" in doubt(
        last, "stop", "Assertion `is_list(it)' failed", "use", is_stop=True
    )
    assert not doubt(last, "stop", "Assertion `depth < 3' failed", is_stop=True)
    assert not doubt(last, "stop", "Assertion '__n < this->size()' failed", "use", is_stop=True)


def test_a_use_after_free_across_calls_and_objects_may_be_the_callers():
    last, text = step(1, "use", thing(), thing(63)), "__fairwing_call_1 freed by __fairwing_call_{}"
    assert "changed or freed" in doubt(last, "heap-use-after-free", text.format(2))
    assert not doubt(last, "heap-use-after-free", text.format(1))
    assert "changed or freed" in doubt(last, "stop", "free(): double free detected", is_stop=True)


def test_two_calls_of_one_function_are_not_one_call():
    last = step(2, "use", thing(), thing(63))
    steps = [PARSE, last._replace(number=1, has_succeeded=True), last]
    symptom = Symptom("crash", "heap-use-after-free", "__fairwing_call_1 freed by __fairwing_call_1", "f")  # fmt: skip
    assert "changed or freed" in Case(steps, symptom).doubt_of_fewest(Examples())


@pytest.mark.parametrize(("made", "is_doubted"), [("const struct thing_s *", False), ("other_thing", True)])  # fmt: skip
def test_an_object_that_was_made_under_another_familys_name_may_not_suit(made, is_doubted):
    maker = step(0, "make", fails=False)
    maker.call.result = Result(Type("pointer", made), "thing")
    case = Case([maker, step(1, "use", thing(maker.name_of(0)))], Symptom("crash", *OVERFLOW, "f"))
    assert bool(case.doubt_of_fewest(Examples())) == is_doubted


@pytest.mark.parametrize(
    ("item", "kind", "is_doubted"),
    [("void", "thing of table_free", True), ("record", "thing of table_free", False), ("void", "thing", False)],
)  # fmt: skip
def test_a_bare_pointer_of_one_family_may_be_spoilt_by_a_function_of_none(item, kind, is_doubted):
    maker = step(0, "table_new", fails=False)
    maker.call.result = Result(Type("pointer", "thing *", inner=Type(item, item)), kind)
    spoiler = step(1, "hash_add", thing(maker.name_of(0)), fails=False)
    last = step(2, "table_get", (OBJECT._replace(kind=kind), thing(maker.name_of(0))[1]))
    said = Case([maker, spoiler, last], Symptom("crash", *OVERFLOW, "f")).doubt_of_fewest(
        Examples()
    )
    assert said == ("hash_add may not take what table_new makes" if is_doubted else None)


def test_an_order_that_the_projects_own_code_never_has_is_a_guess():
    def examples(*names):
        return Examples(sequences=[[Use(each, [], [], Path("test.c")) for each in names]])

    assert "own code" in doubt(
        step(1, "use", thing()), *OVERFLOW, examples=examples("parse", "other")
    )
    assert not doubt(step(1, "use", thing()), *OVERFLOW, examples=examples("parse", "use"))


@pytest.mark.parametrize(
    ("names", "is_doubted"),
    [
        (["Out::CloseTag"], True),
        (["Out::OpenTag", "Out::CloseTag"], False),
        (["Out::OpenTag", "Out::CloseTag", "Out::CloseTag", "Out::OpenTag"], True),
        (["out_end_list"], True),
        (["out_begin_list", "out_begin_list", "out_end_list"], False),
        (["out_end_line"], False),
    ],
)
def test_closing_more_than_was_opened_is_the_callers_fault(names, is_doubted):
    steps = [step(at, name, thing(), fails=at == len(names) - 1) for at, name in enumerate(names)]
    public = {"Out::OpenTag", "Out::CloseTag", "out_begin_list", "out_end_list", "out_end_line"}
    said = Case(steps, Symptom("crash", *OVERFLOW, "helper")).plain_doubt(public)
    assert ("more often than" in (said or "")) == is_doubted


def test_a_null_pointer_may_have_come_from_a_callback():
    setter = step(0, "set_factory", thing(), fails=False)
    case = Case([setter, step(1, "use", thing())], Symptom("crash", "SEGV", "", "f", is_null=True))
    assert not case.doubt_of_fewest(Examples())
    setter.call.helpers = [f"static int *make(void) {{ static int *none; {RETURNS_NONE} }}"]
    assert "callback" in case.doubt_of_fewest(Examples())


@pytest.mark.parametrize(("address", "needs_witness"), [(0x5020, True), (0x8000, False)])
def test_an_overflow_of_the_callers_block_needs_a_witness(address, needs_witness):
    block = Slot("start", Role.ROOM, "char *"), Value(1, address, 0, 0)
    steps = [step(0, "set", thing(), block, fails=False), step(1, "use", thing())]
    assert Case(steps, Symptom("crash", *OVERFLOW, "f")).needs_no_witness() != needs_witness


@pytest.mark.parametrize(("address", "is_doubted"), [(0x4FE0, True), (0x9000, False)])
def test_an_object_that_is_worked_out_from_the_callers_text_is_no_object(address, is_doubted):
    maker = step(0, "from_key", (TEXT, Value(1, 0x5000, 0, 1)), fails=False)
    maker.call.result = Result(Type("pointer", "thing *"), "thing")
    use = step(1, "use", (OBJECT, Value(0, address, 0, 0, 31)))
    text = "on address 0x4ff8, 8 bytes before 1-byte region [0x5000"
    said = Case([maker, use], Symptom("crash", OVERFLOW[0], text, "f")).plain_doubt(set())
    assert ("that the library has made" in (said or "")) == is_doubted


@pytest.mark.parametrize(("error", "is_doubted"), [("SEGV", True), ("heap-use-after-free", False)])
def test_an_object_may_be_unfit_for_use_once_a_call_on_it_has_failed(error, is_doubted):
    failed = step(0, "load", thing())._replace(has_succeeded=False)
    case = Case([failed, step(1, "use", thing())], Symptom("crash", error, "", "f"))
    assert ("load has failed" in (case.doubt_of_fewest(Examples()) or "")) == is_doubted


def test_a_call_that_is_repeated_may_have_freed_one_of_its_objects():
    last = step(1, "use", thing(), thing(63))._replace(turns=2)
    text = "__fairwing_call_1 freed by __fairwing_call_1"
    assert "changed or freed" in doubt(last, "heap-use-after-free", text)


@pytest.mark.parametrize(("spelling", "is_doubted"), [("void *", True), ("char *", False)])
def test_a_bare_pointer_that_leaks_may_have_needed_more_than_free(spelling, is_doubted):
    opening = step(0, "open", (TEXT, Value(3, 0x7000_0000, 0, 3)))
    opening.call.result = Result(Type("pointer", spelling), MEMORY)
    said = Case([opening], Symptom("leak", "leak", "", "f")).doubt_of_fewest(Examples())
    assert bool(said) == is_doubted


def test_steps_are_only_of_the_input_that_has_their_calls():
    steps, data = [PARSE, step(1, "tidy")._replace(end=0)], head_of("parse") + b"abc"
    assert are_of(steps, data)
    assert not any(are_of(steps, at) for at in (data[:-1], head_of("other") + b"abc", b""))
    assert not are_of([], data)
