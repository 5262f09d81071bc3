#include "comparison_log.h"

// This step's row for the slot, cleared if it is new. FW_MAX_LOGGED_COMPARISONS if none is left.
static uint32_t row_of(uint32_t slot) {
  struct fw_comparison_log *log = &fw_shared->comparison_log;
  uint32_t row = log->rows_by_slot[slot], step = fw_shared->progress.steps_begun - 1;
  if (row < log->count && log->rows[row].slot == slot && log->rows[row].step == step) return row;
  if ((row = log->count) >= FW_MAX_LOGGED_COMPARISONS) return FW_MAX_LOGGED_COMPARISONS;
  log->rows[row] = (struct fw_logged_comparison){.slot = slot, .step = step};
  log->count = row + 1;
  return log->rows_by_slot[slot] = row;
}

// Copies by hand: an operand may end in a red zone, which an intercepted memcpy would report.
static void describe(struct fw_mismatch *mismatch, const volatile uint8_t *a, size_t a_size,
                     const volatile uint8_t *b, size_t b_size, bool are_numbers) {
  mismatch->sizes[0] = (uint8_t)a_size, mismatch->sizes[1] = (uint8_t)b_size;
  mismatch->are_numbers = are_numbers;
  for (size_t i = 0; i < a_size; i++) mismatch->sides[0][i] = a[i];
  for (size_t i = 0; i < b_size; i++) mismatch->sides[1][i] = b[i];
}

static bool log_equality(uint32_t slot, const void *a, size_t a_size, const void *b, size_t b_size,
                         bool are_numbers, bool are_equal) {
  for (uint32_t i = 0; i < fw_shared->checksum_count; i++) {
    if (fw_shared->checksums[i].slot != slot) continue;
    uint32_t count = fw_shared->wrong_sum_count;
    if (are_equal || count >= FW_MAX_WRONG_SUMS) return true;
    fw_shared->wrong_sums[count].checksum = i, fw_shared->wrong_sum_count = count + 1;
    describe(&fw_shared->wrong_sums[count].mismatch, a, a_size, b, b_size, are_numbers);
    return true;
  }
  if (fw_shared->request.kind != FW_REQUEST_EQUALITIES) return false;
  uint32_t row = row_of(slot);
  if (row == FW_MAX_LOGGED_COMPARISONS) return false;
  fw_shared->comparison_log.rows[row].visits++;
  fw_shared->comparison_log.rows[row].equal_visits += are_equal;
  if (!are_equal)
    describe(&fw_shared->comparison_log.mismatches[row], a, a_size, b, b_size, are_numbers);
  return true;
}

bool fw_note_numbers(uint32_t slot, uint64_t a, uint64_t b, uint32_t shape) {
  if (slot >= FW_FIRST_CELL_SLOT) return false;
  if (fw_is_observing()) {
    if (!(shape & FW_ORDERED)) log_equality(slot, &a, sizeof a, &b, sizeof b, true, a == b);
    fw_observe_numbers(slot, a, b, shape);
    return true;
  }
  if (shape & FW_REAL) return false;
  bool is_equality = !(shape & FW_ORDERED);
  if (is_equality && (shape & FW_CONSTANT)) return false;
  if (is_equality && log_equality(slot, &a, sizeof a, &b, sizeof b, true, a == b)) return true;
  if (fw_shared->request.kind != FW_REQUEST_QUANTITIES) return false;
  uint32_t row = row_of(slot);
  if (row == FW_MAX_LOGGED_COMPARISONS) return false;
  struct fw_logged_comparison *logged = &fw_shared->comparison_log.rows[row];
  logged->visits++, logged->sums[0] += a, logged->sums[1] += b;
  return true;
}

bool fw_note_bytes(uint32_t slot, const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size,
                   bool are_equal) {
  return slot < FW_FIRST_CELL_SLOT && MAX(a_size, b_size) <= FW_MAX_SIDE_BYTES &&
         log_equality(slot, a, a_size, b, b_size, false, are_equal);
}
