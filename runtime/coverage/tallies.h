// What comparisons and records saw in one run, for the requests that ask.
#pragma once
#include "../runtime.h"

static inline bool fw_wants_tallies(void) {
  return fw_shared->request.kind >= FW_REQUEST_EQUALITIES;
}

static inline bool fw_is_tallying(void) { return fw_wants_tallies(); }

// These return true if they took the operands. No mark is then raised, so the probe goes on
// calling.
bool fw_tally_numbers(uint32_t slot, uint64_t a, uint64_t b, uint32_t shape);
bool fw_tally_bytes(uint32_t slot, const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size,
                    bool are_equal);
