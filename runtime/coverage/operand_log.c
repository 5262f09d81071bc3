// Keeps a fair sample of the operands and constant strings of one run.
#include "operand_log.h"
#include "../random.h"
#include "loaded.h"
#include "marks.h"

struct fw_log fw_log;

enum { MAX_STRING_BYTES = 32, MAX_PACKED_WORD_BYTES = 12 };

void fw_clear_log(void) {
  fw_log.unsolved.offered = fw_log.unsolved.count = fw_log.solved.offered = fw_log.solved.count = 0;
  fw_log.strings_offered = 0;
}

void fw_begin_log(void) {
  fw_clear_log();
  memset(fw_log.visits, 0, sizeof fw_log.visits);
  memset(fw_log.pairs_seen, 0, sizeof fw_log.pairs_seen);
  fw_log.is_open = true;
}

bool fw_worth_logging(uint32_t slot) {
  uint16_t *count = &fw_log.visits[slot % COUNT_OF(fw_log.visits)];
  if (!*count) fw_age_site(slot);
  *count += *count < UINT16_MAX;
  uint32_t always = fw_shared->tuning.visits_always_logged;
  return *count <= always || fw_below(*count) < always;
}

static bool is_solved(uint32_t slot) { return fw_shared->best[slot] >= FW_SATURATED; }

// Where the next pair goes, by reservoir sampling; NULL for a repeat or one that lost the draw.
static struct fw_operands *reserve(uint32_t slot, uint64_t fingerprint) {
  bool solved = is_solved(slot);
  uint32_t bit = (uint32_t)(((fingerprint + solved) * 0x9e3779b97f4a7c15) >> 48);
  if (fw_log.pairs_seen[bit / 8] & 1 << bit % 8) return NULL;
  fw_log.pairs_seen[bit / 8] |= (uint8_t)(1 << bit % 8);
  struct fw_operand_pool *pool = solved ? &fw_log.solved : &fw_log.unsolved;
  uint32_t index = pool->offered++;
  if (index >= COUNT_OF(pool->items)) index = fw_below(index + 1);
  if (index >= COUNT_OF(pool->items)) return NULL;
  pool->count = MAX(pool->count, index + 1);
  return &pool->items[index];
}

static void add_integers(uint32_t slot, uint64_t seen, uint64_t wanted, uint32_t shape) {
  struct fw_operands *pair = reserve(slot, seen * 0xd1b54a32d192ed03 + 2 * wanted);
  if (!pair) return;
  pair->shape = shape;
  pair->seen_size = pair->wanted_size = sizeof seen;
  memcpy(pair->seen, &seen, sizeof seen);
  memcpy(pair->wanted, &wanted, sizeof wanted);
}

// Copies by hand: constant data may end in a red zone, which an intercepted memcpy would report.
static void add_bytes(uint32_t slot, const volatile uint8_t *seen, size_t seen_size,
                      const volatile uint8_t *wanted, size_t wanted_size, bool overwrites) {
  struct fw_operands pair = {.seen_size = (uint8_t)MIN(seen_size, FW_MAX_OPERAND_BYTES),
                             .wanted_size = (uint8_t)MIN(wanted_size, FW_MAX_OPERAND_BYTES),
                             .overwrites = overwrites};
  uint64_t fingerprint = pair.seen_size;
  for (uint32_t i = 0; i < pair.seen_size; i++)
    fingerprint = 263 * fingerprint + (pair.seen[i] = seen[i]);
  for (uint32_t i = 0; i < pair.wanted_size; i++)
    fingerprint = 263 * fingerprint + (pair.wanted[i] = wanted[i]);
  struct fw_operands *place = pair.wanted_size ? reserve(slot, 2 * fingerprint) : NULL;
  if (place) *place = pair;
}

// The length of the printable text at `constant`, up to one more than is ever used whole.
static uint32_t text_length(const uint8_t *constant) {
  const struct fw_loaded *owner = fw_owner_of(constant);
  if (!owner || !(fw_shared->guide & FW_GUIDE_STATIC)) return 0;
  uintptr_t left = owner->module->data_start + owner->module->data_size - (uintptr_t)constant;
  uint32_t length = 0;
  while (length < MIN(left, MAX_STRING_BYTES + 1) && constant[length] >= ' ' &&
         constant[length] < 0x7f)
    length++;
  return length;
}

void fw_log_integers(uint32_t slot, uint64_t seen, uint64_t wanted, uint32_t shape,
                     const uint8_t *constant_origin) {
  if (seen == wanted || !fw_worth_logging(slot)) return;
  add_integers(slot, seen, wanted, shape);
  if (!(shape & FW_CONSTANT)) add_integers(slot, wanted, seen, shape);
  // One step of a hand-written string comparison: the rest of the string will be wanted next.
  uint32_t length = constant_origin && seen <= UINT8_MAX ? text_length(constant_origin) : 0;
  uint8_t byte = (uint8_t)seen;
  if (length > 1 && length <= MAX_STRING_BYTES)
    add_bytes(slot, &byte, 1, constant_origin, length, true);
}

void fw_log_switch(uint32_t first_slot, uint64_t seen, uint32_t width, const uint64_t *cases,
                   uint32_t count) {
  if (!fw_worth_logging(first_slot + count)) return;
  uint32_t index = fw_below(count), solved_left = 2;
  uint32_t left = MIN(count, fw_shared->tuning.cases_logged);
  for (; left; left--, index = (index + 1) % count) {
    bool solved = is_solved(first_slot + index);
    if (cases[index] == seen || (solved && !solved_left)) continue;
    solved_left -= solved;
    add_integers(first_slot + index, seen, cases[index], width | FW_CONSTANT);
  }
}

void fw_log_regions(uint32_t slot, const uint8_t *seen, size_t seen_size, const uint8_t *wanted,
                    size_t wanted_size, size_t equal_bytes, bool wanted_is_constant) {
  if (!fw_worth_logging(slot)) return;
  // Of a long region, keep the part around the first difference.
  const size_t context = FW_MAX_OPERAND_BYTES / 4;
  size_t skip =
      wanted_size > FW_MAX_OPERAND_BYTES && equal_bytes > context ? equal_bytes - context : 0;
  add_bytes(slot, seen + skip, seen_size - skip, wanted + skip, wanted_size - skip, false);
  if (!wanted_is_constant)
    add_bytes(slot, wanted + skip, wanted_size - skip, seen + skip, seen_size - skip, false);
}

void fw_log_pair(uint32_t slot, const uint8_t *seen, size_t seen_size, const uint8_t *wanted,
                 size_t wanted_size) {
  add_bytes(slot, seen, seen_size, wanted, wanted_size, false);
}

void fw_log_string(const uint8_t *constant) {
  if (text_length(constant) < 2) return;
  uint32_t index = fw_log.strings_offered++;
  if (index >= COUNT_OF(fw_log.strings)) index = fw_below(index + 1);
  if (index < COUNT_OF(fw_log.strings)) fw_log.strings[index] = constant;
}

uint32_t fw_logged_string(const uint8_t **bytes) {
  static uint8_t copy[MAX_STRING_BYTES];
  if (!fw_log.strings_offered) return 0;
  const volatile uint8_t *string =
      fw_log.strings[fw_below(MIN(fw_log.strings_offered, COUNT_OF(fw_log.strings)))];
  uint32_t length = text_length((const uint8_t *)string);
  // Long text may be keywords packed end to end, so guess where this one stops.
  if (length > MAX_STRING_BYTES) length = 2 + fw_below(MAX_PACKED_WORD_BYTES - 1);
  for (uint32_t i = 0; i < length; i++) copy[i] = string[i];
  *bytes = copy;
  return length;
}
