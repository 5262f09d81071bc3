#include "observations.h"

// An equality has no sign, and a huge number is less likely than a small negative one.
static double operand_value(uint64_t bits, uint32_t shape) {
  uint32_t width = shape & FW_WIDTH_MASK;
  if (shape & FW_REAL) {
    union {
      uint64_t bits;
      float narrow;
      double wide;
    } real = {bits};
    return width == 32 ? real.narrow : real.wide;
  }
  bool is_signed = shape & FW_ORDERED ? shape & FW_SIGNED : width >= 32;
  return is_signed ? (double)fw_sign_extend(bits, width) : (double)bits;
}

static void widen_bounds(uint32_t slot, double a, double b, bool is_score) {
  struct fw_observations *log = &fw_shared->observations;
  uint32_t index = log->rows_by_slot[slot];
  uint64_t now = log->visits++;
  if (index >= log->count || log->rows[index].slot != slot) {
    if ((index = log->count) >= FW_MAX_OBSERVED_SITES) return;
    log->rows[index] =
        (struct fw_observed_site){slot, is_score, {a, b, a, b}, {now, now, now, now}, now};
    log->rows_by_slot[slot] = index, log->count = index + 1;
  }
  struct fw_observed_site *row = &log->rows[index];
  row->last_time = now;
  const double sides[] = {a, b};
  for (int least = 0, most = 2; least < 2; least++, most++) {
    double value = sides[least];
    if (value < row->bounds[least]) row->bounds[least] = value, row->times[least] = now;
    if (value > row->bounds[most]) row->bounds[most] = value, row->times[most] = now;
  }
}

void fw_observe_numbers(uint32_t slot, uint64_t a, uint64_t b, uint32_t shape) {
  widen_bounds(slot, operand_value(a, shape), operand_value(b, shape), false);
}

void fw_observe_score(uint32_t slot, uint32_t score) { widen_bounds(slot, score, 0, true); }
