"""A finding is told in the same words and places, whatever else is printed, set or generated."""

from pathlib import Path

from support import ASAN, findings, fuzz, harness, seeds, write

from fairwing.triage.parse import last_words


def test_what_passing_inputs_print_too_is_not_quoted(build):
    body = """
    static int calls;
    if (!calls++) fputs("codec 1.2 is ready\\n", stderr);
    if (STARTS("loud")) fputs("no such table\\n", stderr), abort();
    if (STARTS("mute")) abort();
    """
    fuzz(build(harness(body)), "--seeds", seeds(b"loud", b"mute"), runs=3, expect=1)
    summaries = {each["summary"] for each in findings()}
    assert summaries == {"SIGABRT (aborted)", "SIGABRT (aborted): no such table"}


def test_a_general_warning_of_a_sanitizer_is_not_quoted():
    output = (
        "bad row\n==7==WARNING: ASan is ignoring requested __asan_handle_no_return: stack type\n"
        "False positive error reports may follow\n"
        "For details see https://example.invalid/sanitizers/issues/189\n"
    )
    assert last_words.added_to("SIGABRT", output) == "SIGABRT: bad row"


def test_neither_split_debug_information_nor_the_symbolizers_options_hide_an_inlined_function():
    write(
        h_c=harness("check(size);", "static inline void check(size_t n) { if (n == 2) abort(); }")
    )
    options = "--sanitize=none", "--cflags=-gsplit-dwarf", "--seeds", seeds(b"ab")
    fuzz("h.c", *options, runs=2, expect=1, env={"LLVM_SYMBOLIZER_OPTS": "--no-inlines"})
    assert findings()[0]["location"]["function"] == "check"


def test_a_file_that_generated_code_names_is_found_from_the_folder_of_that_code(build):
    Path("lib/made").mkdir(parents=True)
    Path("lib/rules.y").write_text("%%\nrow: { if (n > 3) cells[n] = 1; }\n")
    Path("lib/made/rules.c").write_text(
        'char cells[4];\nvoid row(unsigned long n) {\n#line 2 "rules.y"\nif (n > 3) cells[n] = 1;\n}'
    )
    target = build(harness("row(size);", "void row(unsigned long);"), ASAN, Path("lib/made/rules.c").resolve())  # fmt: skip
    said = fuzz(target, "--seeds", seeds(b"abcd"), runs=2, expect=1).stdout
    (finding,) = findings()
    places = [finding["location"], finding["cause"]["conditions"][0]["location"]]
    assert {each["file"] for each in places} == {str(Path("lib/rules.y").resolve())}
    assert "row: { if (n > 3)" in said
