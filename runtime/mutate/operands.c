#include "operands.h"
#include "backoff.h"
#include "encodings.h"

// Searches stop here, so that a huge input does not cost more to mutate than to run.
enum { MAX_SEARCH_BYTES = 1 << 16 };

// The target may have folded the case of a letter before it compared it.
static inline bool alike(uint8_t a, uint8_t b) {
  return a == b || ((a ^ b) == 0x20 && (uint8_t)((a | 0x20) - 'a') < 26);
}

static bool find(const struct fw_mutant *mutant, const struct fw_operands *pair, uint32_t from,
                 uint32_t to, uint32_t *position) {
  if (!pair->seen_size || pair->seen_size > mutant->size) return false;
  to = MIN(MIN(to, mutant->size - pair->seen_size + 1), from + MAX_SEARCH_BYTES);
  uint8_t first = pair->seen[0] | 0x20;
  for (uint32_t at = from; at < to; at++) {
    if ((mutant->bytes[at] | 0x20) != first) continue;
    uint32_t same = 0;
    while (same < pair->seen_size && alike(mutant->bytes[at + same], pair->seen[same])) same++;
    if (same == pair->seen_size) return *position = at, true;
  }
  return false;
}

static bool put(struct fw_mutant *mutant, const struct fw_operands *pair, uint32_t at) {
  uint32_t old_size =
      pair->overwrites ? MIN(pair->wanted_size, mutant->size - at) : pair->seen_size;
  return fw_replace(mutant, at, old_size, pair->wanted, pair->wanted_size);
}

// A comparison of the input's size shows the need for a length, so it may pass the growth limit.
static bool resize(struct fw_mutant *mutant, const struct fw_operands *pair, int nudge) {
  if (!pair->shape || (pair->shape & FW_REAL) || fw_operand(pair->seen) != mutant->size)
    return false;
  uint64_t size = fw_operand(pair->wanted) + (uint64_t)nudge;
  if (size < mutant->size)
    return fw_replace(mutant, (uint32_t)size, mutant->size - (uint32_t)size, NULL, 0);
  if (size == mutant->size || size > fw_shared->request.length_limit ||
      !fw_allows(mutant, mutant->size, 1, FW_MAY_INSERT))
    return false;
  uint32_t old_size = mutant->size, added = (uint32_t)size - old_size;
  memset(fw_open_gap(mutant, old_size, added), (uint8_t)fw_random(), added);
  mutant->changed_end = old_size;
  return true;
}

// To the number at this position, of at most this size.
static bool add_difference(struct fw_mutant *mutant, uint32_t at, uint32_t most,
                           uint64_t difference) {
  uint32_t size = 0;
  while (size < most && fw_allows(mutant, at + size, 1, FW_MAY_OVERWRITE)) size++;
  if (!size) return false;
  uint8_t *bytes = fw_touch(mutant, at, size);
  fw_store_integer(bytes, fw_load_integer(bytes, size, false) + difference, size, false);
  return true;
}

static uint64_t difference_of(const struct fw_operands *pair) {
  return fw_operand(pair->wanted) - fw_operand(pair->seen);
}

static bool add_difference_anywhere(struct fw_mutant *mutant, uint64_t difference) {
  uint32_t at;
  return fw_pick(mutant, 1, FW_MAY_OVERWRITE, &at) &&
         add_difference(mutant, at, 1u << fw_below(4), fw_one_in(4) ? -difference : difference);
}

const struct fw_operands *fw_pick_operands(void) {
  bool unsolved = fw_log.unsolved.count &&
                  (!fw_log.solved.count || fw_one_in(fw_shared->tuning.unsolved_operand_odds));
  const struct fw_operand_pool *pool = unsolved ? &fw_log.unsolved : &fw_log.solved;
  if (!pool->count) return NULL;
  const struct fw_operands *pair = &pool->items[fw_below(pool->count)];
  return fw_may_use(pair->wanted, pair->wanted_size) ? pair : NULL;
}

bool fw_replace_operand(struct fw_mutant *mutant) {
  const struct fw_operands *pair = fw_pick_operands();
  if (!pair) return false;
  bool unsolved = pair >= fw_log.unsolved.items &&
                  pair < fw_log.unsolved.items + COUNT_OF(fw_log.unsolved.items);
  int nudge = pair->shape & FW_ORDERED ? (int)fw_below(3) - 1 : 0;
  if (fw_one_in(unsolved ? 4 : 32) && resize(mutant, pair, nudge)) return true;
  if ((pair->shape & FW_OFFSET) && fw_one_in(3))
    return add_difference_anywhere(mutant, difference_of(pair) + (uint64_t)nudge);

  struct fw_operands bytes;
  uint32_t start = fw_draw_position(mutant, mutant->size), at;
  uint32_t first = fw_one_in(8) ? FW_DECIMAL + (uint32_t)fw_one_in(4) : fw_below(2);
  for (uint32_t turn = 0; turn < FW_INPUT_LENGTH; turn++) {
    if (fw_encode(mutant, pair, (first + turn) % FW_INPUT_LENGTH, nudge, &bytes) &&
        (find(mutant, &bytes, start, mutant->size, &at) || find(mutant, &bytes, 0, start, &at)) &&
        put(mutant, &bytes, at))
      return true;
  }
  // What was seen came from elsewhere, but what was wanted may still be worth writing.
  if (!fw_encode(mutant, pair, fw_below(2), nudge, &bytes))
    fw_encode(mutant, pair, FW_LITTLE_ENDIAN, nudge, &bytes);
  return fw_one_in(2) ? fw_insert_anywhere(mutant, bytes.wanted, bytes.wanted_size)
                      : fw_write_anywhere(mutant, bytes.wanted, bytes.wanted_size);
}

static bool try_next_place(struct fw_mutant *mutant, const struct fw_operands *pair,
                           struct fw_operand_cursor *cursor) {
  struct fw_operands bytes;
  if (cursor->encoding == FW_INPUT_LENGTH)
    return cursor->places_tried < 2 && resize(mutant, pair, (int)cursor->places_tried++);
  // Start near the hot position, where the parent differs from its own parent, and wrap round.
  const struct fw_request *request = &fw_shared->request;
  uint32_t start =
               request->hot_count && request->hot[0] ? MIN(request->hot[0] - 1, mutant->size) : 0,
           at;
  if (cursor->encoding == FW_DIFFERENCE) {
    uint32_t places = MIN(mutant->size, 2u * fw_shared->tuning.places_per_operand);
    while ((pair->shape & FW_OFFSET) && cursor->next_position < places)
      if (add_difference(mutant, (start + cursor->next_position++) % mutant->size, sizeof(uint64_t),
                         difference_of(pair)))
        return true;
    return false;
  }
  if (!fw_encode(mutant, pair, cursor->encoding, 0, &bytes)) return false;
  if (cursor->encoding == FW_APPENDED)
    return !cursor->places_tried++ &&
           fw_replace(mutant, mutant->size, 0, bytes.wanted, bytes.wanted_size);
  while (cursor->places_tried < fw_shared->tuning.places_per_operand) {
    uint32_t from = start + cursor->next_position;
    if (find(mutant, &bytes, from, mutant->size, &at))
      cursor->next_position = at - start + 1;
    else if (find(mutant, &bytes, from > mutant->size ? from - mutant->size : 0, start, &at))
      cursor->next_position = mutant->size - start + at + 1;
    else
      return false;
    if (put(mutant, &bytes, at)) return ++cursor->places_tried;
  }
  return false;
}

bool fw_try_next_operand(struct fw_mutant *mutant, struct fw_operand_cursor *cursor) {
  for (; cursor->pair < fw_log.unsolved.count; cursor->pair++, cursor->encoding = 0) {
    // The latest comparisons go first: they are the ones that stopped the parent.
    const struct fw_operands *pair =
        &fw_log.unsolved.items[fw_log.unsolved.count - 1 - cursor->pair];
    for (; cursor->encoding < FW_ENCODINGS; cursor->encoding++) {
      fw_shared->ingredient_count = 0;
      if (fw_may_use(pair->wanted, pair->wanted_size) && try_next_place(mutant, pair, cursor))
        return true;
      cursor->next_position = cursor->places_tried = 0;
    }
  }
  return false;
}
