// The worker's only source of chance. The campaign seeds it for each batch.
#pragma once
#include <stdbool.h>
#include <stdint.h>

extern uint64_t fw_random_state;

// A counter, mixed by folding one wide multiplication.
static inline uint64_t fw_random(void) {
  uint64_t count = fw_random_state += 0x9e3779b97f4a7c15;
  __uint128_t product = (__uint128_t)count * (count ^ 0xd1b54a32d192ed03);
  return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

// Uniform in [0, bound); 0 when the bound is 0.
static inline uint32_t fw_below(uint32_t bound) {
  return (uint32_t)(((fw_random() >> 32) * bound) >> 32);
}

static inline bool fw_one_in(uint32_t odds) { return fw_below(odds) == 0; }
