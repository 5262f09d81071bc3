#include "extremes.h"
#include "comparison_log.h"
#include "loaded.h"
#include "marks.h"

uintptr_t __fairwing_stack_top;

enum { DEEPEST_STACK_BYTES = 1 << 30 }; // a frame further off is on another thread's stack

// The low bits still tell the probe which values it may pass over.
static uint32_t peak(uint64_t value, uint32_t bits) {
  uint32_t eighths = (uint32_t)(value << (64 - bits) >> 60) & 7;
  return FW_PEAK_STEP * (8 * bits + eighths) + bits - 1;
}

void fw_on_extreme(uint64_t value, uint32_t kind, uint16_t *site) {
  fw_note_extreme(value, kind, site, fw_site_slot(site));
}

void fw_note_extreme(uint64_t value, uint32_t kind, uint16_t *site, uint32_t slot) {
  if (kind == FW_SITE_DEPTH && value > DEEPEST_STACK_BYTES) return;
  if (kind != FW_SITE_CALLEE && !(fw_shared->guide & FW_GUIDE_EXTREMES)) {
    *site = FW_EXTREME_CLOSED;
    return;
  }
  uint32_t bits = 64 - (uint32_t)__builtin_clzll(value | 1);
  if (!fw_registry->site_kinds[slot]) fw_registry->site_kinds[slot] = (uint8_t)kind;
  if (fw_shared->request.kind == FW_REQUEST_PEAKS) {
    if (*site >= FW_SATURATED) *site = 0;
    fw_raise_mark(slot, peak(value, bits));
    return;
  }
  bool is_quantity = kind != FW_SITE_CALLEE && kind != FW_SITE_DEPTH;
  if (fw_is_logging_comparisons() && is_quantity && fw_note_numbers(slot, value, 0, FW_ORDERED))
    return;
  // A step is a factor of four, so that one site leaves few entries on its way up.
  fw_raise_mark(slot, MIN(bits + bits % 2, FW_EXTREME_CLOSED));
}
