// A crashing input raises no mark, so the operand or token behind it stays tempting for ever. Each
// failure makes its ingredients rarer, or one shallow bug would end every batch.
#pragma once
#include "../random.h"
#include "../runtime.h"

// Whether these bytes may go into the current mutant. If so, they share the blame for it.
static inline bool fw_may_use(const uint8_t *bytes, uint32_t size) {
  uint32_t hash = size;
  for (uint32_t i = 0; i < MIN(size, 8); i++) hash = 263 * hash + bytes[i];
  uint32_t slot = hash * 0x9e3779b1 / (UINT32_MAX / FW_BLAME_SLOTS + 1);
  uint32_t blame = fw_shared->blame[slot];
  if (blame && !fw_one_in(1 + blame * blame)) return false;
  if (fw_shared->ingredient_count < FW_MAX_INGREDIENTS)
    fw_shared->ingredients[fw_shared->ingredient_count++] = (uint16_t)slot;
  return true;
}

// For a new worker to call, while the progress of the one before is still there to read.
static inline void fw_assign_blame(void) {
  if (!fw_shared->progress.in_target || fw_shared->request.observe_only) return;
  for (uint32_t i = 0; i < MIN(fw_shared->ingredient_count, FW_MAX_INGREDIENTS); i++) {
    uint8_t *blame = &fw_shared->blame[fw_shared->ingredients[i] % FW_BLAME_SLOTS];
    *blame += *blame < UINT8_MAX;
  }
}
