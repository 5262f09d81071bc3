// What one logged run of the parent compared and read.
#pragma once
#include "../runtime.h"

void fw_clear_log(void);
void fw_begin_log(void);

// `constant_origin` is where `wanted` was loaded from, if that is constant data.
void fw_log_integers(uint32_t slot, uint64_t seen, uint64_t wanted, uint32_t shape,
                     const uint8_t *constant_origin);
void fw_log_switch(uint32_t first_slot, uint64_t seen, uint32_t width, const uint64_t *cases,
                   uint32_t count);
void fw_log_regions(uint32_t slot, const uint8_t *seen, size_t seen_size, const uint8_t *wanted,
                    size_t wanted_size, size_t equal_bytes, bool wanted_is_constant);
void fw_log_string(const uint8_t *constant);

// Stops a loop from crowding out the comparisons that run once. The functions above ask it
// themselves, and the one below leaves that to its caller.
bool fw_worth_logging(uint32_t slot);
void fw_log_pair(uint32_t slot, const uint8_t *seen, size_t seen_size, const uint8_t *wanted,
                 size_t wanted_size);

// Draws one of the constant strings that were read, and returns its size; 0 if there is none.
uint32_t fw_logged_string(const uint8_t **bytes);

enum { FW_MAX_OPERAND_BYTES = 64 };

// A failed comparison: the target had `seen` and was looking for `wanted`.
struct fw_operands {
  uint32_t shape; // 0: byte strings; otherwise integers, stored little-endian in 8 bytes
  uint8_t seen_size, wanted_size;
  bool overwrites; // `wanted` goes over whatever follows `seen`, rather than in its place
  uint8_t seen[FW_MAX_OPERAND_BYTES], wanted[FW_MAX_OPERAND_BYTES];
};

struct fw_operand_pool {
  uint32_t offered, count;
  struct fw_operands items[512];
};

struct fw_log {
  bool is_open; // probes log operands instead of raising marks
  // Comparisons that no input has yet made equal, and the rest.
  struct fw_operand_pool unsolved, solved;
  uint16_t visits[4096]; // by a hash of the slot; collisions only thin the sample
  uint8_t pairs_seen[8192];
  const uint8_t *strings[256];
  uint32_t strings_offered;
} WHOLE_PAGES;
extern struct fw_log fw_log;
