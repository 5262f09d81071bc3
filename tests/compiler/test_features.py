"""The exact features of each kind of data access, with each clang."""

import struct

import pytest
from support import ASAN, COMPILERS, features, harness, line_of

SOURCE = harness(
    """
    if (size < 72) return 0;
    const uint8_t *rest = data + 8;
    uint32_t word;
    memcpy(&word, data + 1, 4);
    char text[65] = {0};
    memcpy(text, rest, 64);
    switch (data[0]) {
    case 'e': equal(word); break;
    case 'u': unsigned_order(word); break;
    case 's': signed_order(word); break;
    case 'w': choose(word); break;
    case 'l': sink = wide_table[word % 4]; break;
    case 'p': sink = through(word & 1 ? &wide_table[3] : &wide_table[1]); break;
    case 'h': { uint64_t local = word; sink = through(&local); break; }
    case 'o': loaded(word % 4, rest[0]); break;
    case 'b': two_loads(word % 4, rest[0]); break;
    case 'm': sink = memcmp(rest, long_text, 48); break;
    case 'M': sink = bcmp(long_text, rest, 48); break;
    case 'c': sink = strcmp(text, keyword); break;
    case 'n': sink = strncmp(text, keyword, 3); break;
    case 'C': sink = strcasecmp(text, keyword); break;
    case 'N': sink = strncasecmp(text, keyword, 3); break;
    case 't': sink = !strstr(text, keyword); break;
    case 'T': sink = !memmem(rest, 64, keyword, 6); break;
    case 'v': sink = memcmp(rest, rest + 8, 8); // two buffers
      break;
    case 'r': writable[word % 4] += rest[0]; sink = writable[(word + 1) % 4]; break;
    case 'z': zeroes[word % 4] += rest[0]; break;
    case 'k': for (volatile uint32_t i = word; i; i--)
        sink = 1; // loop
    }
    """,
    before="""
    const uint64_t wide_table[4] = {10, 20, 30, 40};
    const uint8_t small_table[4] = {0x10, 0x20, 0x30, 0x40};
    const char long_text[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUV";
    const char keyword[] = "SELECT";
    uint8_t writable[4] = {1, 2, 3, 4};
    uint8_t zeroes[4];
    NOINLINE void equal(uint32_t x) { if (x == 0x61637370) sink = 1; }
    NOINLINE void unsigned_order(uint32_t x) { if (x > 0x12345678) sink = 1; }
    NOINLINE void signed_order(int32_t x) { if (x < 2) sink = 1; }
    NOINLINE void choose(uint16_t x) { switch (x) {
      case 1: sink = 1; break;
      case 4: sink += 2; break;
      case 15: sink *= 3; break;
      case 600: sink ^= 4; break;
      case 7000: sink -= 5;
    } }
    NOINLINE uint64_t through(const uint64_t *pointer) { return *pointer; }
    NOINLINE void loaded(uint32_t i, uint8_t x) { if ((uint8_t)(small_table[i] - 1) == x) sink = 1; }
    NOINLINE void two_loads(uint32_t i, uint8_t x) {
      if ((uint8_t)(small_table[i] + keyword[i]) == x) sink = 1;
    }
    """,
)
BUILDS = [*((compiler, ()) for compiler in COMPILERS), (COMPILERS[-1], (ASAN,))]


@pytest.fixture(params=BUILDS, ids=lambda param: " ".join([param[0], *param[1]]))
def trace(request, build):
    compiler, flags = request.param
    target = build(SOURCE, *flags, compiler=compiler)

    def trace(selector, word=0, rest=b""):
        data = selector + struct.pack("<I", word & 0xFFFFFFFF) + bytes(3) + rest.ljust(64, b"\0")
        return features(target, data)

    return trace


def in_function(found, name):
    return [
        (each["kind"], each["constant"], each["bits"], each["matched"])
        for each in found["data"]
        if each.get("location") and each["location"]["function"] == name
    ]


def at_symbol(found, name):
    return [
        (each["kind"], each["offset"], each["bits"], each["matched"])
        for each in found["data"]
        if each.get("symbol") == name
    ]


def test_equality_scores_the_equal_bits(trace):
    assert in_function(trace(b"e", 0xE1637371), "equal") == [("equality", 0x61637370, 30, False)]
    assert in_function(trace(b"e", 0x61637370), "equal") == [("equality", 0x61637370, 32, True)]


def test_order_scores_the_leading_equal_bits(trace):
    found = trace(b"u", 0x1234D678)  # one bit differs, and it is the 17th
    assert in_function(found, "unsigned_order") == [("order", 0x12345678, 16, False)]


def test_signed_operands_on_either_side_of_zero_are_near(trace):
    assert in_function(trace(b"s", -1), "signed_order") == [("order", 2, 30, False)]
    assert in_function(trace(b"s", -(2**30)), "signed_order") == [("order", 2, 1, False)]


def test_a_switch_between_cases_scores_both_neighbours_as_in_the_paper(trace):
    expected = [("switch", 4, 14, False), ("switch", 15, 15, False)]
    assert in_function(trace(b"w", 14), "choose") == expected


def test_a_switch_has_the_width_of_its_value_without_the_optimiser_too(build):
    found = features(build(SOURCE, "-O0"), b"w\x0e".ljust(72, b"\0"))
    assert [bits for _, _, bits, _ in in_function(found, "choose")] == [14, 15]


def test_a_switch_on_a_case_matches_it_and_scores_both_neighbours(trace):
    expected = [("switch", 4, 13, False), ("switch", 15, 16, True), ("switch", 600, 10, False)]
    assert in_function(trace(b"w", 15), "choose") == expected


def test_a_switch_out_of_range_scores_the_ends(trace):
    expected = [("switch", 1, 14, False), ("switch", 7000, 8, False)]
    assert in_function(trace(b"w", 0x8000), "choose") == expected


def test_a_plain_load_scores_its_width_at_its_cell(trace):
    assert at_symbol(trace(b"l", 2), "wide_table") == [("load", 16, 64, False)]


def test_a_load_through_a_pointer_counts_only_if_it_is_static(trace):
    assert at_symbol(trace(b"p", 1), "wide_table") == [("load", 24, 64, False)]
    assert not [each for each in trace(b"h", 1)["data"] if "symbol" in each]


def test_a_loaded_value_is_compared_at_its_origin_apart_from_the_load(trace):
    found = trace(b"o", 2, b"\x2e")  # against 0x30 - 1
    expected = [("load", 2, 8, False), ("loaded-comparison", 2, 7, False)]
    assert at_symbol(found, "small_table") == expected
    assert in_function(found, "loaded") == []


def test_a_value_made_of_two_loads_has_no_origin(trace):
    found = trace(b"b", 0, b"\x62")  # against 0x10 + 'S'
    assert at_symbol(found, "small_table") == [("load", 0, 8, False)]
    assert in_function(found, "two_loads") == [("equality", None, 7, False)]


def test_a_region_scores_its_prefix_past_32_bytes(trace):
    rest = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN" + b"N"  # one bit from O
    for selector in (b"m", b"M"):
        assert at_symbol(trace(selector, 0, rest), "long_text") == [("region", 0, 327, False)]


@pytest.mark.parametrize(
    ("selector", "text", "bits", "matched"),
    [
        (b"c", b"SELD", 31, False),
        (b"c", b"SELECT", 56, True),
        (b"n", b"SELF", 24, True),
        (b"C", b"seld", 31, False),
        (b"N", b"sEl", 24, True),
        (b"t", b"..SE..SELD..", 31, False),
        (b"T", b"\0\0SELECT", 48, True),
    ],
)
def test_each_string_function_gives_progress(trace, selector, text, bits, matched):
    assert at_symbol(trace(selector, 0, text), "keyword") == [("region", 0, bits, matched)]


def test_a_region_with_no_static_side_belongs_to_its_site(trace):
    found = trace(b"v", 0, b"abcd....abce....")
    (region,) = [each for each in found["data"] if each["kind"] == "region"]
    assert (region["location"]["line"], region["bits"]) == (line_of(SOURCE, "two buffers"), 31)


def test_writable_data_counts_until_it_changes_and_zeroed_data_never(trace):
    assert at_symbol(trace(b"r", 0, b"\x05"), "writable") == [("load", 1, 8, False)]
    assert at_symbol(trace(b"z", 0, b"\x00"), "zeroes") == []


def test_an_edge_without_a_counter_is_listed_with_the_hits_of_those_after_it(build):
    source = harness(
        """
        for (size_t i = 0; i < size; i++) {
          if (data[i] & 1) {
            sink = 1; // odd
            if (data[i] & 2) sink += 2; else other = 3;
          }
        }
        """,
        before="volatile int other;",
    )
    edges = features(build(source), bytes([1, 3, 0, 3]))["edges"]
    assert [
        e["hits"] for e in edges if (e["location"] or {}).get("line") == line_of(source, "// odd")
    ] == [3]


def test_trivial_values_are_covered_by_edges_whose_counts_never_wrap(trace):
    def loop_hits(count):
        lines = (line_of(SOURCE, "// loop"), line_of(SOURCE, "case 'k'"))
        edges = trace(b"k", count)["edges"]
        return max(e["hits"] for e in edges if e["location"] and e["location"]["line"] in lines)

    assert loop_hits(10) in (9, 10)  # the loop may be rotated
    assert loop_hits(256) == loop_hits(257) == 254


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_comparisons_of_a_sanitizers_check_are_no_features(build, compiler):
    source = harness(
        "uint64_t *words = calloc(4, 8); put(words, size); free(words);",
        before="NOINLINE void put(uint64_t *to, size_t n) { to[2] = n; if (n == 77) to[n % 4] = 1; }",
    )
    target = build(source, "-fsanitize=undefined", compiler=compiler)
    found = in_function(features(target, bytes(76)), "put")
    assert [each[:2] for each in found] == [("equality", 77)]
