// Draws from the entries and tokens that the campaign has handed over.
#pragma once
#include "../random.h"
#include "../runtime.h"

struct fw_slice {
  const uint8_t *bytes;
  uint32_t size; // 0: there was nothing to draw from
};

static inline struct fw_slice fw_random_piece(const struct fw_pieces *pieces) {
  if (!pieces->count) return (struct fw_slice){pieces->bytes, 0};
  uint32_t index = fw_below(pieces->count);
  return (struct fw_slice){pieces->bytes + pieces->offsets[index], pieces->sizes[index]};
}
