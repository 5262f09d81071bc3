#include "probes.h"
#include "comparison_log.h"
#include "extremes.h"
#include "loaded.h"
#include "marks.h"
#include "observations.h"
#include "operand_log.h"

struct fw_climb fw_climb;

// A region's score must stay below FW_SATURATED, so progress is followed this far.
enum { MAX_REGION_BYTES = 4094 };
// Bounds the work of scoring a search, whatever the size of the haystack.
enum { MAX_HAYSTACK_BYTES = 4096, MAX_WIDE_CHARACTERS = 128 };
enum { SMALLEST_PAGE_BYTES = 4096 };

// Equal bits are a rugged landscape behind a sum or a product, where a carry changes many bits at
// once. Products are solved from the lowest bit up, and sums by distance.
static void note_height(uint64_t a, uint64_t b, uint32_t shape) {
  if (fw_climb.slope >= FW_SLOPE_SECANT) { // of the first visit, with zero in the middle
    uint64_t difference = (uint64_t)fw_sign_extend(a - b, shape & FW_WIDTH_MASK);
    if (!fw_climb.height) fw_climb.height = difference + FW_NO_DIFFERENCE;
    return;
  }
  uint64_t height = UINT64_MAX;
  if (a != b && fw_climb.slope == FW_SLOPE_LOW_BITS)
    height = 1 + (uint64_t)__builtin_ctzll(a ^ b);
  else if (a != b && fw_climb.slope == FW_SLOPE_DISTANCE)
    height =
        ~MIN((a - b) << (64 - (shape & FW_WIDTH_MASK)), (b - a) << (64 - (shape & FW_WIDTH_MASK)));
  else if (a != b)
    height = 1 + fw_compare_score(a, b, shape);
  fw_climb.height = MAX(fw_climb.height, height);
}

// True if the slot is being solved. Its mark then stays down, so that every visit is seen.
static bool note_visit(uint32_t slot, uint64_t a, uint64_t b, uint32_t shape,
                       uint32_t equal_bytes) {
  if (slot != fw_climb.slot || fw_climb.slope != FW_SLOPE_SOLVE || fw_marks_are_open())
    return false;
  struct fw_visits *visits = &fw_climb.visits;
  visits->progress += 2 + (a == b) + equal_bytes;
  if (a != b || (shape & FW_ORDERED)) visits->shape = shape, visits->a = a, visits->b = b;
  return true;
}

// The slot of the cell at `address`, or 0 if that is not constant data. An observation is of a
// place in the code, so it has no use for cells.
static uint32_t constant_slot(const void *address, enum fw_plane plane) {
  const struct fw_loaded *owner = fw_owner_of(address);
  if (!owner || fw_is_observing()) return 0;
  uint32_t slot = fw_cell_slot(owner, plane, address);
  return fw_shared->best[slot] == FW_RETIRED ? 0 : slot;
}

void fw_note_compare(uint32_t slot, uint64_t a, uint64_t b, uint32_t shape, const void *b_origin) {
  if (fw_is_logging_comparisons() && fw_note_numbers(slot, a, b, shape)) return;
  if (fw_log.is_open) {
    fw_log_integers(slot, a, b, b_origin ? shape | FW_CONSTANT : shape, b_origin);
    return;
  }
  if (note_visit(slot, a, b, shape, 0)) return;
  if (slot == fw_climb.slot) note_height(a, b, shape);
  fw_raise_mark(slot, fw_compare_score(a, b, shape));
}

static void on_compare(uint64_t a, uint64_t b, uint32_t shape, uint16_t *site, const void *a_origin,
                       const void *b_origin) {
  uint32_t slot = constant_slot(a_origin, FW_PLANE_COMPARE);
  if (slot) { // put the constant second, where an immediate would be
    uint64_t constant = a;
    a = b, b = constant, b_origin = a_origin;
  } else if (!(slot = constant_slot(b_origin, FW_PLANE_COMPARE))) {
    slot = fw_site_slot(site), b_origin = NULL;
  }
  fw_note_compare(slot, a, b, shape, b_origin);
}

// Most switches see the same few values over and over. This holds hashes of the pairs of switch and
// value that cannot raise a mark in this batch, which spares them the search for their cases.
enum { SPENT_BITS = 10, MOST_WATCHES_SEARCHED = 8 };
static uint64_t spent[1 << SPENT_BITS], spent_salt;

void fw_forget_spent_values(void) { spent_salt += (uint64_t)1 << 32; }

// A watched mark is lowered before each execution, so any value may raise it again.
static bool may_be_watched(uint32_t first, uint32_t count) {
  if (fw_shared->request.watched_count > MOST_WATCHES_SEARCHED) return true;
  for (uint32_t i = 0; i < fw_shared->request.watched_count; i++)
    if (fw_shared->watched_slots[i] - first < count) return true;
  return false;
}

// True if the score beats that of every input so far.
static inline bool score_case(uint64_t value, uint32_t width, uint32_t slot, uint64_t wanted) {
  uint32_t score = fw_compare_score(value, wanted, width);
  if (score > fw_shared->live[slot]) fw_raise_mark(slot, score);
  return score > fw_shared->best[slot];
}

static bool score_cases(uint32_t first, uint64_t value, uint32_t width, const uint64_t *cases,
                        uint32_t count) {
  if (value < cases[0] || value > cases[count - 1]) {
    bool is_news = score_case(value, width, first, cases[0]);
    return score_case(value, width, first + count - 1, cases[count - 1]) || is_news;
  }
  uint32_t below = 0; // the last case that is not above the value
  for (uint32_t left = count; left > 1; left -= left / 2)
    below += cases[below + left / 2] <= value ? left / 2 : 0;
  bool is_news = score_case(value, width, first + below, cases[below]);
  if (below + 1 < count) is_news |= score_case(value, width, first + below + 1, cases[below + 1]);
  if (below && value == cases[below])
    is_news |= score_case(value, width, first + below - 1, cases[below - 1]);
  return is_news;
}

static __attribute__((noinline)) void judge_switch(uint32_t first, uint64_t value, uint32_t width,
                                                   const uint64_t *cases, uint32_t count,
                                                   uint64_t hash) {
  if (fw_is_observing()) {
    fw_observe_numbers(first, value, 0, width);
    return;
  }
  if (fw_log.is_open) {
    fw_log_switch(first, value, width, cases, count);
    return;
  }
  // A climb follows its case even while another case is nearer.
  if (fw_climb.slot - first < count) note_height(value, cases[fw_climb.slot - first], width);
  if (!score_cases(first, value, width, cases, count) && !may_be_watched(first, count))
    spent[hash >> (64 - SPENT_BITS)] = hash;
}

void fw_note_switch(uint32_t first, uint64_t value, uint32_t width, const uint64_t *cases,
                    uint32_t count) {
  uint64_t hash = (value * 0xd1b54a32d192ed03 + spent_salt + first) * 0x9e3779b97f4a7c15;
  if (spent[hash >> (64 - SPENT_BITS)] != hash || fw_marks_are_open())
    judge_switch(first, value, width, cases, count, hash);
}

static void on_switch(uint64_t value, uint32_t width, uint16_t *sites, const uint64_t *cases) {
  fw_note_switch(fw_site_slot(sites), value, width, cases + 1, (uint32_t)cases[0]);
}

static inline uint8_t folded(uint8_t byte, uint32_t flags) {
  return (flags & FW_FOLDS_CASE) && byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

uint32_t fw_prefix_score(const uint8_t *a, const uint8_t *b, size_t size, uint32_t flags) {
  uint32_t followed = (uint32_t)MIN(size, MAX_REGION_BYTES);
  for (uint32_t i = 0; i < followed; i++) {
    uint8_t x = folded(a[i], flags), y = folded(b[i], flags);
    if (x != y) return 8 * i + fw_equal_bits(x, y, 8);
    if (!x && (flags & FW_ENDS_AT_NUL)) return FW_SATURATED | 8 * (i + 1);
  }
  // A size that the input chooses may be longer next time, so it leaves the slot open.
  return (flags & FW_FIXED_SIZE ? FW_SATURATED : 0) | 8 * followed;
}

static size_t length_of(const uint8_t *bytes, size_t limit, uint32_t flags) {
  if (!(flags & FW_ENDS_AT_NUL)) return limit;
  size_t length = 0;
  while (length < limit && bytes[length]) length++;
  return length;
}

// The real comparison stops at the first difference, so only the page that holds it surely exists.
static size_t readable(const uint8_t *bytes, size_t size, size_t equal_bytes) {
  const uintptr_t last = (uintptr_t)bytes + equal_bytes;
  return MIN(MIN(size, MAX_REGION_BYTES),
             (last | (SMALLEST_PAGE_BYTES - 1)) + 1 - (uintptr_t)bytes);
}

// The best score of the needle at any place in the haystack, and that place.
static uint32_t search_score(const uint8_t **haystack, size_t *haystack_size, const uint8_t *needle,
                             size_t needle_size, uint32_t flags) {
  const uint8_t *start = *haystack;
  size_t size = *haystack_size;
  uint32_t best = 0;
  for (size_t at = 0; at < size && best < FW_SATURATED; at++) {
    size_t overlap = MIN(needle_size, size - at);
    uint32_t whole = overlap == needle_size ? FW_FIXED_SIZE : 0;
    uint32_t score = fw_prefix_score(start + at, needle, overlap, (flags & FW_FOLDS_CASE) | whole);
    if (score > best) best = score, *haystack = start + at, *haystack_size = overlap;
  }
  return best;
}

static bool log_regions(uint32_t slot, const uint8_t *a, const uint8_t *b, size_t size,
                        uint32_t flags, uint32_t score) {
  bool are_equal = score >= FW_SATURATED || score / 8 == size;
  size_t most = are_equal ? 0 : MIN(size, FW_MAX_SIDE_BYTES + 1);
  size_t a_size = length_of(a, readable(a, most, score / 8), flags);
  size_t b_size = length_of(b, readable(b, most, score / 8), flags);
  return fw_note_bytes(slot, a, a_size, b, b_size, are_equal);
}

// How libstdc++'s starts.
struct std_string {
  const uint8_t *bytes;
  size_t size;
};

// A byte for each character, which is how an input mostly has them.
static const uint8_t *narrowed(const void *text, size_t count, uint32_t flags, uint8_t *bytes) {
  const uint32_t *wide = text;
  for (size_t at = 0; at < count; at++) {
    bytes[at] = (uint8_t)(wide[at] <= UINT8_MAX ? wide[at] : 0x80 | wide[at] % 127);
    if (!bytes[at] && (flags & FW_ENDS_AT_NUL)) break;
    // The real comparison may have stopped by now, and the next page may not exist.
    if ((uintptr_t)&wide[at + 1] % SMALLEST_PAGE_BYTES == 0)
      while (at + 1 < count) bytes[++at] = 0;
  }
  return bytes;
}

void fw_note_regions(uint32_t site_slot, const uint8_t *a, size_t a_size, const uint8_t *b,
                     size_t b_size, uint32_t flags) {
  uint8_t narrow[2][MAX_WIDE_CHARACTERS];
  if (flags & FW_STD_STRING) {
    const struct std_string *string = (const struct std_string *)a;
    size_t offset = flags & FW_FROM_OFFSET ? a_size : 0;
    if (offset > string->size) return; // the call is about to throw
    a = string->bytes + offset, a_size = flags & FW_FROM_OFFSET ? b_size : a_size;
  }
  if (flags & FW_OTHER_STD_STRING) b = ((const struct std_string *)b)->bytes;
  if (flags & FW_WIDE_TEXT) {
    if (a_size > MAX_WIDE_CHARACTERS) a_size = MAX_WIDE_CHARACTERS, flags &= ~FW_FIXED_SIZE;
    a = narrowed(a, b_size = a_size, flags, narrow[0]), b = narrowed(b, b_size, flags, narrow[1]);
  }
  bool b_is_constant = true;
  uint32_t slot = constant_slot(b, FW_PLANE_REGION);
  if (!slot && !(flags & FW_SEARCHES) && (slot = constant_slot(a, FW_PLANE_REGION))) {
    const uint8_t *constant = a;
    a = b, b = constant;
  } else if (!slot) {
    slot = site_slot, b_is_constant = false;
  }
  if (*fw_mark(slot) >= FW_SATURATED || !b_size) return;

  uint32_t score;
  if (flags & FW_SEARCHES) {
    a_size = length_of(a, MIN(a_size, MAX_HAYSTACK_BYTES), flags);
    b_size = length_of(b, MIN(b_size, MAX_REGION_BYTES), flags);
    score = b_size ? search_score(&a, &a_size, b, b_size, flags) : 0;
  } else {
    score = fw_prefix_score(a, b, a_size, flags);
  }
  if (fw_is_logging_comparisons() && !(flags & FW_SEARCHES) &&
      log_regions(slot, a, b, a_size, flags, score))
    return;
  if (!fw_log.is_open) {
    uint32_t same = (score & ~FW_SATURATED) / 8;
    bool differs = score < FW_SATURATED && same < MIN(a_size, MAX_REGION_BYTES);
    if (slot != fw_climb.slot || !note_visit(slot, differs ? folded(a[same], flags) : 0,
                                             differs ? folded(b[same], flags) : 0, 8, same))
      fw_raise_mark(slot, score);
  } else if (score < FW_SATURATED) {
    a_size = length_of(a, readable(a, a_size, score / 8), flags);
    b_size = length_of(b, readable(b, b_size, score / 8), flags);
    fw_log_regions(slot, a, a_size, b, b_size, score / 8, b_is_constant || (flags & FW_SEARCHES));
  }
}

static void on_region(const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size,
                      uint32_t flags, uint16_t *site) {
  fw_note_regions(fw_site_slot(site), a, a_size, b, b_size, flags);
}

static void on_load(const void *address, uint32_t bits) {
  const struct fw_loaded *owner = fw_owner_of(address);
  if (!owner) return;
  uint32_t slot = fw_cell_slot(owner, FW_PLANE_LOAD, address);
  if (bits <= fw_cell_marks[slot]) return;
  // Reading a byte, but not the one before it, is how the reading of a string begins.
  if (fw_log.is_open && bits == 8 && !fw_cell_marks[slot - 1]) fw_log_string(address);
  fw_raise_mark(slot, bits);
}

const struct fw_hooks fw_hooks = {on_compare, on_switch, on_region, on_load, fw_on_extreme};
