// Keeps proved lengths and offsets true as an input changes size. fairwing/model/lengths.py does
// the same for the inputs that Python makes.
#pragma once
#include "../runtime.h"

// After `size` bytes were opened at `position`. Of the spans that end just there, those grow which
// start no later than `innermost`.
void fw_lengths_grow(struct fw_lengths *lengths, uint8_t *bytes, uint32_t position, uint32_t size,
                     uint32_t innermost);

// After `size` bytes were removed at `position`.
void fw_lengths_shrink(struct fw_lengths *lengths, uint8_t *bytes, uint32_t position,
                       uint32_t size);

static inline void fw_drop_length(struct fw_lengths *lengths, uint32_t index) {
  lengths->items[index] = lengths->items[--lengths->count];
}

static inline void fw_copy_lengths(struct fw_lengths *to, const struct fw_lengths *from) {
  to->count = MIN(from->count, FW_MAX_LENGTHS);
  for (uint32_t i = 0; i < to->count; i++) to->items[i] = from->items[i];
}
