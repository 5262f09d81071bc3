#include "solve.h"
#include "mutants.h"

enum { WINDOW_BYTES = 256, MOST_BYTES = 16, MOST_ENUMERATED_BYTES = 2, MOST_VISITS = 64 };
enum { PADDING_BYTES = 64 };

struct bit {
  uint32_t position;
  uint8_t mask;
  bool raises;      // flipping it in the parent raises the difference between the operands
  int lowest_place; // of those in the operands that it changes
  double weight;
};

static struct fw_visits parents;      // visits
static bool is_over, has_progressed;  // with this visit
static uint8_t flips[WINDOW_BYTES];   // that are made to the window of the parent
static uint32_t window, window_bytes; // it wraps round the parent's end
static struct bit field_bits[8 * MOST_BYTES];
static uint32_t bit_count;

static double real_of(uint64_t pattern, uint32_t width) {
  union {
    uint64_t pattern;
    float single;
    double twice;
  } real = {pattern};
  return width == 32 ? real.single : real.twice;
}

// Not exact, but its sign is.
static double gap_of(struct fw_visits visits) {
  uint32_t width = visits.shape & FW_WIDTH_MASK;
  uint64_t a = visits.a, b = visits.b;
  if (visits.shape & FW_REAL) return real_of(a, width) - real_of(b, width);
  if (!(visits.shape & FW_ORDERED) || (visits.shape & FW_SIGNED))
    a ^= (uint64_t)1 << (width - 1), b ^= (uint64_t)1 << (width - 1);
  return a > b ? (double)(a - b) : -(double)(b - a);
}

static int equal_low_bits(struct fw_visits visits) {
  return visits.a == visits.b ? 64 : __builtin_ctzll(visits.a ^ visits.b);
}

// With `flips`. True if it stops at the same visit as the parent; if it gets further, it becomes
// the parent.
static bool try_flips(struct fw_visits *visits) {
  if ((is_over |= !fw_batch_has_room())) return false;
  struct fw_mutant mutant = fw_fresh_mutant();
  for (uint32_t at = 0; at < window_bytes; at++)
    if (flips[at]) *fw_touch(&mutant, (window + at) % mutant.size, 1) ^= flips[at];
  *visits = fw_execute_mutant(&mutant, (struct fw_trace){0}, 0).visits;
  if (visits->progress <= parents.progress)
    return visits->progress == parents.progress && visits->shape;
  fw_adopt_input();
  parents = *visits, is_over = has_progressed = true;
  window += mutant.changed_end > window + WINDOW_BYTES / 2 ? WINDOW_BYTES / 4 : 0;
  return false;
}

// Whether this flip alone moves the operands of the same visit.
static bool moves(uint32_t at, uint8_t mask, struct fw_visits *visits) {
  flips[at] = mask;
  bool is_met = try_flips(visits);
  flips[at] = 0;
  return is_met && (visits->a != parents.a || visits->b != parents.b);
}

static uint32_t find_bytes(uint32_t *positions) {
  uint32_t count = 0;
  struct fw_visits visits;
  // The highest bit too, since a shift or a division may drop the lowest.
  for (uint32_t at = 0; at < window_bytes && count < MOST_BYTES && !is_over; at++)
    if (moves(at, 1, &visits) || moves(at, 0x80, &visits)) positions[count++] = at;
  return count;
}

static void weigh_bits(const uint32_t *positions, uint32_t count) {
  struct fw_visits visits;
  bit_count = 0;
  for (uint32_t each = 0; each < 8 * count; each++) {
    struct bit bit = {.position = positions[each / 8], .mask = (uint8_t)(1 << each % 8)};
    if (!moves(bit.position, bit.mask, &visits)) continue;
    double change = gap_of(visits) - gap_of(parents);
    bit.raises = change > 0, bit.weight = bit.raises ? change : -change;
    bit.lowest_place = __builtin_ctzll((visits.a ^ parents.a) | (visits.b ^ parents.b));
    uint32_t at = bit_count++;
    for (; at && field_bits[at - 1].weight < bit.weight; at--) field_bits[at] = field_bits[at - 1];
    field_bits[at] = bit; // the heaviest first
  }
}

// Sums, odd factors, shifts and xor leave the bits below the one that they change as they were.
static void solve_from_the_lowest_bit(void) {
  struct fw_visits best = parents, visits;
  for (int place = 0; place < 64; place++)
    for (const struct bit *bit = field_bits; bit < field_bits + bit_count; bit++) {
      if (bit->lowest_place != place || equal_low_bits(best) != place) continue;
      flips[bit->position] ^= bit->mask;
      if (try_flips(&visits) && equal_low_bits(visits) > place)
        best = visits;
      else
        flips[bit->position] ^= bit->mask;
    }
}

// Bisection, for whatever rises with its field: scaling, division, roots and reals.
static void solve_from_the_heaviest_bit(void) {
  struct fw_visits visits;
  for (const struct bit *bit = field_bits; bit < field_bits + bit_count; bit++)
    flips[bit->position] ^= bit->raises ? 0 : bit->mask;
  for (const struct bit *bit = field_bits; bit < field_bits + bit_count; bit++) {
    flips[bit->position] ^= bit->mask;
    // A run that stops elsewhere is taken to have gone past what the parent passed.
    bool is_above = try_flips(&visits) ? gap_of(visits) > 0 : gap_of(parents) < 0;
    if (is_above) flips[bit->position] ^= bit->mask;
  }
}

// For a table.
static void try_every_value(const uint32_t *positions, uint32_t count) {
  struct fw_visits visits;
  for (uint32_t each = 0; each < 256 * count; each++)
    if (each % 256) moves(positions[each / 256], (uint8_t)each, &visits);
}

// The field may lie past the parent's end, or hold bytes that no flip of one bit can mend, as in
// broken UTF-8. Letters suit most readers.
static void insert_letters(void) {
  if (!fw_batch_has_room()) return; // the input may be one that has failed, and must then stay
  struct fw_mutant mutant = fw_fresh_mutant();
  uint32_t added = MIN(PADDING_BYTES, fw_room(&mutant)), position = mutant.size;
  if (!added) return;
  for (const struct bit *bit = field_bits; bit < field_bits + bit_count; bit++)
    position = MIN(position, (window + bit->position) % mutant.size);
  uint8_t *letters = fw_open_gap(&mutant, position, added);
  for (uint32_t at = 0; at < added; at++) letters[at] = (uint8_t)('a' + fw_below(26));
  struct fw_visits visits = fw_execute_mutant(&mutant, (struct fw_trace){0}, 0).visits;
  is_over = visits.progress < parents.progress;
  if (!is_over) fw_adopt_input(), parents = visits;
}

static void solve_one_visit(void) {
  uint32_t positions[MOST_BYTES];
  is_over = has_progressed = false;
  window_bytes = MIN(fw_shared->request.parent_size, WINDOW_BYTES);
  memset(flips, 0, sizeof flips);
  uint32_t count = parents.shape ? find_bytes(positions) : 0;
  weigh_bits(positions, count);
  if (!(parents.shape & FW_REAL)) solve_from_the_lowest_bit();
  memset(flips, 0, sizeof flips);
  solve_from_the_heaviest_bit();
  memset(flips, 0, sizeof flips);
  if (count <= MOST_ENUMERATED_BYTES) try_every_value(positions, count);
}

void fw_solve(void) {
  const struct fw_request *request = &fw_shared->request;
  fw_load_input(0, request->parent_size);
  fw_climb = (struct fw_climb){.slot = fw_shared->watched_slots[0], .slope = FW_SLOPE_SOLVE};
  parents = fw_execute(&(struct fw_trace){0}).visits;
  const uint32_t first_progress = parents.progress;
  window = request->hot[0];
  bool is_second_try = false;
  for (uint32_t visit = 0; visit < MOST_VISITS && parents.progress; visit++) {
    solve_one_visit();
    if (!has_progressed && is_second_try) break;
    if (!(is_second_try = !has_progressed)) continue;
    insert_letters();
    if (is_over) break;
  }
  fw_climb.slot = 0;
  // Now its mark may rise.
  if (parents.progress == first_progress || !fw_batch_has_room()) return;
  fw_load_input(0, request->parent_size);
  fw_execute(&(struct fw_trace){0});
}
