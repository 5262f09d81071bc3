// What comparisons and extremes saw in one run: for the requests that ask, and of every checksum.
#pragma once
#include "observations.h"

static inline bool fw_wants_comparison_log(void) {
  return fw_shared->request.kind >= FW_REQUEST_EQUALITIES;
}

static inline bool fw_is_logging_comparisons(void) {
  return fw_shared->checksum_count || fw_wants_comparison_log() || fw_is_observing();
}

// Before each run.
static inline void fw_watch_checksums(void) {
  fw_shared->wrong_sum_count = 0;
  for (uint32_t i = 0; i < fw_shared->checksum_count; i++)
    fw_shared->live[fw_shared->checksums[i].slot] = 0;
}

// True if they took the operands. No mark is then raised, so the probe goes on calling.
bool fw_note_numbers(uint32_t slot, uint64_t a, uint64_t b, uint32_t shape);
bool fw_note_bytes(uint32_t slot, const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size,
                   bool are_equal);
