// A crashing input raises no mark, so the operand or token behind it stays tempting for ever. Each
// failure makes its ingredients rarer, or one shallow bug would end every batch.
#pragma once
#include "../random.h"
#include "../runtime.h"

// Whether these bytes may go into the current mutant. If so, they are its ingredients.
static inline bool fw_may_use(const uint8_t *bytes, uint32_t size) {
  uint32_t hash = size;
  for (uint32_t i = 0; i < MIN(size, 8); i++) hash = 263 * hash + bytes[i];
  uint32_t slot = hash * 0x9e3779b1 / (UINT32_MAX / FW_BACKOFF_SLOTS + 1);
  uint32_t failures = fw_shared->failures[slot];
  if (failures && !fw_one_in(1 + fw_shared->tuning.backoff_weight * failures * failures))
    return false;
  if (fw_shared->ingredient_count < FW_MAX_INGREDIENTS)
    fw_shared->ingredients[fw_shared->ingredient_count++] = (uint16_t)slot;
  return true;
}

// For a new worker to call, while the progress of the one before is still there to read.
static inline void fw_back_off(void) {
  if (!fw_shared->progress.in_target || fw_shared->request.observe_only) return;
  for (uint32_t i = 0; i < MIN(fw_shared->ingredient_count, FW_MAX_INGREDIENTS); i++) {
    uint8_t *failures = &fw_shared->failures[fw_shared->ingredients[i] % FW_BACKOFF_SLOTS];
    *failures += *failures < UINT8_MAX;
  }
}
