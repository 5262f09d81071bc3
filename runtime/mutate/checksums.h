// Writes into an input the checksums that its last run computed. That needs no knowledge of the
// algorithm, and the result is valid for the unchanged target.
#pragma once
#include "../runtime.h"

// Zeroed for each input, and kept over its rounds.
struct fw_mending {
  uint32_t rounds;
  uint32_t from; // where to look first: a checksum mostly follows the change that spoiled it
  // The first checksum of the last round, in case the same bytes also stood somewhere else.
  uint32_t slot, place, size;
  uint8_t stored[FW_MAX_SIDE_BYTES];
};

// False, with the input unchanged, if there is nothing more to try.
bool fw_mend_checksums(struct fw_mending *mending, uint8_t *bytes, uint32_t size);
