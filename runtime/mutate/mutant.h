// An input being mutated, and the only operations that pick positions in it or change its length.
// They keep its lengths true and its mask aligned, and offer only what the mask allows.
#pragma once
#include "../random.h"
#include "integers.h"

struct fw_mutant {
  uint8_t *bytes;
  uint8_t *mask;              // size + 1 sets of fw_permit; NULL allows everything
  struct fw_lengths *lengths; // NULL: none is known
  uint32_t size, limit;
  uint32_t changed_end; // just past the latest change
  bool changed;
};

// Whether all of [position, position + size) lies in the mutant and has `permit`.
bool fw_allows(const struct fw_mutant *mutant, uint32_t position, uint32_t size,
               enum fw_permit permit);

// Draws the start of `size` bytes that have `permit`; for FW_MAY_INSERT, pass a size of 1.
bool fw_pick(const struct fw_mutant *mutant, uint32_t size, enum fw_permit permit,
             uint32_t *position);

// Draws a span with `permit`, shortening `*size` if the mask or the mutant's end is in the way.
bool fw_pick_span(const struct fw_mutant *mutant, uint32_t *size, enum fw_permit permit,
                  uint32_t *position);

// Any position from 0 to `last`, favouring the hot ones and the latest change.
uint32_t fw_draw_position(const struct fw_mutant *mutant, uint32_t last);

// These three trust the caller to have checked the mask and the limit.
uint8_t *fw_open_gap(struct fw_mutant *mutant, uint32_t position, uint32_t size);
void fw_remove(struct fw_mutant *mutant, uint32_t position, uint32_t size);
static inline uint8_t *fw_touch(struct fw_mutant *mutant, uint32_t position, uint32_t size) {
  mutant->changed = true;
  mutant->changed_end = position + size;
  return mutant->bytes + position;
}

// These check. `bytes` must not point into the mutant.
bool fw_replace(struct fw_mutant *mutant, uint32_t position, uint32_t old_size,
                const uint8_t *bytes, uint32_t size);
bool fw_insert_anywhere(struct fw_mutant *mutant, const uint8_t *bytes, uint32_t size);
bool fw_write_anywhere(struct fw_mutant *mutant, const uint8_t *bytes, uint32_t size);

// After a mutation. A length that it overwrote is forgotten, or else its span is resized to match.
void fw_settle_lengths(struct fw_mutant *mutant, bool may_resize);

static inline uint32_t fw_room(const struct fw_mutant *mutant) {
  return mutant->limit > mutant->size ? mutant->limit - mutant->size : 0;
}
