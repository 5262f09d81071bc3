// The target's own mutator and crossover, with libFuzzer's contracts.
#pragma once
#include "mutant.h"

struct fw_custom {
  size_t (*mutator)(uint8_t *data, size_t size, size_t max_size, unsigned seed);
  size_t (*crossover)(const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size,
                      uint8_t *out, size_t max_size, unsigned seed);
};
extern struct fw_custom fw_custom;

// A mutator replaces the built-in mutations. A crossover alone only joins them.
static inline bool fw_wants_custom(void) {
  return fw_custom.mutator || (fw_custom.crossover && fw_one_in(fw_shared->tuning.crossover_odds));
}

// False, with the mutant unchanged, if the target declined.
bool fw_mutate_custom(struct fw_mutant *mutant);

// One built-in mutation, for a custom mutator to call.
size_t fw_mutate_bytes(uint8_t *data, size_t size, size_t max_size);
