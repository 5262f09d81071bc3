"""What is learnt from headers. Nothing is compiled or run."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write

from fairwing.errors import SetupError
from fairwing.library.api.model import Role, Trait
from fairwing.library.api.rules import Rules
from fairwing.library.learning import learn
from fairwing.library.programs import literal_of
from fairwing.library.reading.source_text import arguments_at, bytes_of
from fairwing.library.seeds import Seeds
from fairwing.library.steps import Value, calls_in, contents_at, contents_of_calls, encoded
from fairwing.library.symbols import Symbols
from fairwing.model.sequences import head_of

C = """\
#include <stddef.h>
#include <stdio.h>
#define KIT_FLAG_STRICT 1
#define KIT_FLAG_LOOSE (KIT_FLAG_STRICT << 2)
#define KIT_VERSION "2.5"
typedef struct kit kit;
typedef struct part part;
typedef void *kit_cursor;
typedef enum { KIT_OK, KIT_BAD } kit_status;
typedef struct { const unsigned char *next_in; unsigned avail_in; void *state; } kit_stream;
typedef size_t (*kit_read_fn)(void *user, void *buffer, size_t size);
kit *kit_open(const char *version);
void kit_close(kit *k);
kit_status kit_parse(kit *k, const char *text, size_t size, unsigned flags, part **made);
kit_status kit_load(kit *k, const char *filename);
void kit_set_reader(kit *k, kit_read_fn read, void *user);
int kit_add(kit *k, part *p);
int kit_look(kit *k, part *p);
void kit_part_free(part *p);
const part *kit_first(const kit *k);
kit_cursor kit_cursor_new(kit *k);
int kit_cursor_next(kit_cursor cursor);
int kit_pack_init_(kit_stream *s, int size);
#define kit_pack_init(s) kit_pack_init_((s), sizeof(kit_stream))
int kit_pack_end(kit_stream *s);
int kit_unpack_init(kit_stream *s); /* 1 on success */
int kit_unpack(kit_stream *s);
int kit_unpack_end(kit_stream *s);
int kit_copy(const char *src, char *dst, size_t dstCapacity, size_t srcSize);
int kit_printf(kit *k, const char *format, ...);
int kit_call(kit *k, int code, ...);
void kit_set_allocator(void *(*allocate)(size_t));
void kit_set_verbosity(int level);
void kit_undefined(kit *k);
int kit_of_stranger(struct stranger *s);
"""
CXX = """\
#include <memory>
#include <string>
namespace shop {
class Item { public: virtual ~Item(); virtual int price() const; protected: Item(); };
class Book : public Item { public: explicit Book(const std::string &title, int *pages = nullptr); };
class Shelf {
 public:
  void add(const Item &item);
  const Item &first() const;
  std::unique_ptr<Book> lend(std::string_view title);
  template <class T> void visit(T &);
 private:
  void tidy();
};
}
"""


class Everything:
    def __contains__(self, symbol):
        return "undefined" not in symbol


def learnt(header=C, cxx=False, has_network=True, **more):
    write(kit_h=header, **more)
    files = sorted(Path.cwd().iterdir())
    symbols = Symbols(Everything(), has_network)
    return learn([Path("kit.h").absolute()], cxx, [], symbols, files, (), Path.cwd(), pytest.fail)


def calls_of(api):
    return {each.key: each for each in api.calls}


def roles(call):
    return " ".join(each.role.name.lower() for each in call.slots)


def test_wide_text_has_whole_characters_and_a_sum_of_16_bits_any_bytes():
    header = """
    int run_utf16le(const void *text, int size);
    int run16_v2(const void *text, int size);
    int crc16(const void *data, unsigned long size);
    """
    calls = calls_of(learnt(header).api)
    assert [calls[name].slots[0].size for name in ("run_utf16le", "run16_v2", "crc16")] == [2, 2, 1]
    assert calls["run16_v2"].expression == "run16_v2($0, (2 * $0#))"


def test_a_users_pointer_is_null_unless_it_goes_with_a_callback_of_ours():
    header = """
    int scan(const char *text, void *user_data);
    int scan_with(const char *text, void (*seen)(void *), void *user_data);
    """
    calls = calls_of(learnt(header).api)
    assert calls["scan"].expression == "scan($0, 0)"
    assert roles(calls["scan_with"]) == "bytes scratch"


def test_each_parameter_gets_what_it_is_for():
    calls = calls_of(learnt().api)
    assert roles(calls["kit_parse"]) == "object bytes number made"
    assert calls["kit_parse"].expression == "kit_parse($0, $1, $1#, $2, $3)"
    assert calls["kit_parse"].slots[2].mask == 5
    assert calls["kit_parse"].result.success == "(int){} == 0"
    assert roles(calls["kit_load"]) == "object path"
    assert roles(calls["kit_set_reader"]) == "object supply scratch"
    assert calls["kit_copy"].expression == "kit_copy($0, $1, $1#, $0#)"
    assert roles(calls["kit_copy"]) == "bytes room"
    assert roles(calls["kit_cursor_next"]) == "object"
    assert '"%s", $1' in calls["kit_printf"].expression
    assert Trait.IS_TAKEN in calls["kit_add"].slots[1].traits
    assert Trait.IS_TAKEN not in calls["kit_look"].slots[1].traits
    assert Trait.IS_CONST in calls["kit_first"].result.traits


def test_a_struct_of_the_callers_is_ended_as_it_was_begun():
    api = learnt().api
    calls = calls_of(api)
    for start, end in (("kit_pack_init", "kit_pack_end"), ("kit_unpack_init", "kit_unpack_end")):
        assert roles(calls[start]) == "struct"
        assert api.kinds[calls[start].slots[0].kind].destructor == end
    assert calls["kit_unpack"].needs == calls["kit_unpack_init"].makes
    assert calls["kit_unpack_init"].result.success == "{} != 0"
    assert calls["set kit_stream.next_in"].before == ["$0->next_in = $1;", "$0->avail_in = $1#;"]


def test_every_function_that_is_left_out_has_its_reason():
    reasons = {at.name: at.why_left_out for at in learnt().api.functions if at.why_left_out}
    assert reasons == {
        "kit_call": "nothing says what its `...` takes",
        "kit_set_allocator": "it takes an allocator",
        "kit_set_verbosity": "it may change something for the whole process",
        "kit_undefined": "none of the sources defines it",
        "kit_of_stranger": "no function makes a struct stranger *",
    }


def test_classes_are_made_used_through_their_bases_and_deleted():
    api = learnt(CXX, cxx=True).api
    assert {each.name for each in api.makers["shop::Item"]} == {"shop::Book::Book", "shop::Shelf::lend", "shop::Shelf::first"}  # fmt: skip
    assert "shop::Item::price" in {each.name for each in api.users["shop::Book"]}
    assert api.kinds["shop::Shelf"].destructor == "delete shop::Shelf"
    assert [at.name for at in api.functions if at.why_left_out] == ["shop::Shelf::visit"]
    assert not any("tidy" in each.name for each in api.functions)


def test_the_users_rules_win_and_are_written_down_with_the_rest():
    rules = "kit_look p taken\nkit_set_verbosity call allowed # it is harmless\nkit_load call after kit_parse"
    result = learnt(fairwing_rules=rules)
    calls = calls_of(result.api)
    assert Trait.IS_TAKEN in calls["kit_look"].slots[1].traits and "kit_set_verbosity" in calls
    assert calls["kit_load"].after == "kit_parse"
    lines = {" ".join(line.split()) for line in result.rules.splitlines()}
    assert {
        "kit_look p taken # fairwing.rules",
        "kit_close k destroyed # its name has close",
    } <= lines
    write(again_rules=result.rules)
    assert len([*Rules(Path("again.rules")).unused()]) == sum(at[:1].isalpha() for at in lines)


@pytest.mark.parametrize(
    ("line", "said"),
    [("f", "a function, a subject and a rule"), ("f call stolen", "choose from"), ("f n length-of", "one name")],
)  # fmt: skip
def test_a_wrong_rule_is_refused_with_its_line(line, said):
    write(fairwing_rules=f"# mine\r\n{line}\r\n")
    with pytest.raises(SetupError, match=f"rules:2: .*{said}"):
        Rules(Path("fairwing.rules"))


def test_the_projects_own_calls_become_seeds():
    test = 'const char *text = "a" "\\tb";\nvoid test(void) {\n  kit_parse(kit_open(KIT_VERSION), text, 3, KIT_FLAG_LOOSE, &p);\n}\n'
    result = learnt(test_c=test)
    calls = calls_of(result.api)
    wanted = encoded(calls["kit_open"], {0: b"2.5"}) + encoded(
        calls["kit_parse"], {1: b"a\tb", 2: 4}
    )
    assert wanted in next(Seeds(result.api, result.examples).rounds([], lambda data: False))


def test_calls_that_fail_get_no_more_samples():
    result = learnt()
    rounds = Seeds(result.api, result.examples).rounds([b"first", b"second"], lambda data: head_of("kit_load") in data)  # fmt: skip
    later = [seed for each in rounds for seed in each if b"second" in seed]
    assert any(head_of("kit_parse") in each for each in later)
    assert not any(head_of("kit_load") in each for each in later)


PARTS = st.lists(st.sampled_from([b"\xf5", b"\xc0", b"\xc1", b"\xc7", b"a", b"\0"])).map(b"".join)


def test_any_contents_come_back_from_an_input():
    call = calls_of(learnt("int two(const char *a, const char *b);").api)["two"]
    assert [each.role for each in call.slots] == [Role.BYTES] * 2

    @given(PARTS, PARTS)
    def check(first, second):
        data = encoded(call, {0: first, 1: second}) * 2
        assert len([*calls_in(data)]) == 2
        for place, wanted in enumerate([first, second]):
            found = [*contents_of_calls(data, call, place)]
            assert [contents_at(at, Value(0, 0, 0, len(at))) for at in found] == [wanted] * 2

    check()


@given(st.binary(max_size=200))
def test_a_literal_reads_back_as_its_bytes(data):
    text = literal_of(data)
    assert text.isascii() and "??" not in text
    assert bytes_of(text) == data


def test_arguments_are_split_outside_brackets_and_strings():
    code = "f(g(1, 2), \"a,)\", ',', x[1, 2]) + 1"
    assert arguments_at(code, 2) == (["g(1, 2)", '"a,)"', "','", "x[1, 2]"], code.index(" + "))


def test_an_interface_gets_a_subclass_and_a_shared_object_a_holder():
    header = """\
        #include <memory>
        struct Visitor { virtual ~Visitor(); virtual bool enter(int depth) const = 0; };
        class Tree { Tree(); public: static std::shared_ptr<Tree> parse(const char *text); void walk(Visitor &); };
    """
    api = learnt(header, cxx=True).api
    assert api.left_out == {}
    assert [each.key for each in api.makers["Visitor"]] == ["new AnyVisitor"]
    assert [each.name for each in api.makers["Tree"]] == ["Tree::parse"]


def test_a_number_or_a_bare_pointer_may_be_an_object():
    header = """\
        typedef int db_handle;
        db_handle db_open(void); void db_close(db_handle db);
        void *db_iter(db_handle db); int db_key(void *iter); int db_fill(void *other);
    """
    calls = calls_of(learnt(header).api)
    assert (
        calls["db_close"].needs == calls["db_open"].makes and calls["db_close"].slots[0].is_numbered
    )
    assert calls["db_key"].needs == calls["db_iter"].makes == ["void iter"]
    assert roles(calls["db_fill"]) == "scratch"


def test_a_length_that_is_only_reported_is_not_that_of_the_room():
    bodies = {
        "a": "*size = 0; b(out, size);",
        "b": "if (*size == 4) *size = 1;",
        "c": "b(out, size);",
    }
    header = "".join(f"void {at}(char *out, int *size);\n" for at in bodies)
    source = "".join(f"void {at}(char *out, int *size) {{\n{it}\n}}\n" for at, it in bodies.items())
    calls = calls_of(learnt(header, kit_c=source).api)
    assert [roles(calls[at]) for at in bodies] == ["scratch scratch", "room", "room"]


def test_that_holds_for_a_method_and_not_for_its_namesake_in_another_class():
    header = "namespace kit { struct A { static void get(char *out, int *size); }; struct B { static void get(char *out, int *size); }; }"  # fmt: skip
    source = "void A::get(char *out, int *size)\n{\n  *size = 0;\n}\nvoid kit::B::get(char *out, int *size) {\n  --*size;\n}\n"  # fmt: skip
    calls = {at.name: at for at in learnt(header, cxx=True, kit_cc=source).api.calls}
    assert [roles(calls[f"kit::{at}::get"]) for at in "AB"] == ["scratch scratch", "room"]


def test_a_text_with_a_length_has_a_nul_only_if_the_function_may_look_for_one():
    header = "#include <stddef.h>\n" + "".join(
        f"int {at}(const char *s, size_t n);\n" for at in "abc"
    )
    source = "int a(const char *s, size_t n) {\n  return s[n];\n}\nint b(const char *s, size_t n) {\n  return strlen(s) * n;\n}\n"
    calls = calls_of(learnt(header, kit_c=source).api)
    assert [Trait.ENDS_IN_NUL in calls[at].slots[0].traits for at in "abc"] == [False, True, True]


@pytest.mark.parametrize(
    ("comment", "success"),
    [
        ("@returns @c 1 if the function succeeded, @c 0 on error.", "{} != 0"),
        ("Returns the new id, or 0 on failure.", "{} != 0"),
        ("Returns non-zero in case of error.", "{} == 0"),
        ("Returns 0 on success, -1 on error.", "{} == 0"),
        ("Returns the count, or -1 on error.", "{} >= 0"),
    ],
)
def test_a_comment_says_which_result_is_a_success(comment, success):
    (call,) = learnt(f"/** {comment} */\nint kit_run(const char *text);").api.calls[:1]
    assert call.result.success == success


def test_a_function_that_works_on_what_it_is_given_is_not_left_out_for_its_name():
    header = """
    typedef struct kit kit;
    kit *kit_new(void);
    int kit_parse_text(const char *text, int (*on_pair)(const char *), void *user);
    int kit_compress_default(const char *text);
    void kit_set_on_exit(kit *it, const char *text);
    int kit_http_method(const char *text);
    void kit_watch(int (*on_pair)(const char *));
    void kit_set_default(const char *name);
    void kit_exit(kit *it);
    """

    def left_out(**more):
        return {at.name for at in learnt(header, **more).api.functions if at.why_left_out}

    assert left_out(has_network=False) == {"kit_watch", "kit_set_default", "kit_exit"}
    assert "kit_http_method" in left_out(has_network=True)
