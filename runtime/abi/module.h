// What an instrumented executable or library (probe_calls.c) and the runtime know about each other.
#pragma once
#include "protocol.h"
#include <stddef.h>

#if defined(__x86_64__)
#define FW_PAGE_BYTES 4096
#else
#define FW_PAGE_BYTES 65536 // the largest that AArch64 systems use
#endif

// Describes a comparison of numbers in one constant: its width in bits, and these flags.
enum fw_shape {
  FW_WIDTH_MASK = 0xff,
  FW_ORDERED = 0x100,
  FW_SIGNED = 0x200,
  FW_CONSTANT = 0x400, // the second operand is an immediate
  FW_REAL = 0x800,     // the operands are the bits of floats or doubles
  FW_OFFSET = 0x1000,  // logged by Python code: also try moving the input by their difference
};

enum fw_region {
  FW_ENDS_AT_NUL = 1,
  FW_FOLDS_CASE = 2,
  FW_SEARCHES = 4,          // the second operand is a needle
  FW_FIXED_SIZE = 8,        // the size is an immediate, so equality cannot be bettered
  FW_STD_STRING = 16,       // the first operand is libstdc++'s string
  FW_OTHER_STD_STRING = 32, // the second is
  FW_FROM_OFFSET = 64,      // the first size is where in that string the comparison starts
  FW_WIDE_TEXT = 128,       // both are of wchar_t, and the sizes count those
};

struct fw_hooks {
  void (*compare)(uint64_t a, uint64_t b, uint32_t shape, uint16_t *site, const void *a_origin,
                  const void *b_origin);
  // `cases` holds the count, then the values in unsigned order. After their sites comes one that is
  // never raised, through which the whole switch can be rested.
  void (*select)(uint64_t value, uint32_t width, uint16_t *sites, const uint64_t *cases);
  void (*region)(const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size, uint32_t flags,
                 uint16_t *site);
  void (*load)(const void *address, uint32_t bits);
  void (*extreme)(uint64_t value, uint32_t kind, uint16_t *site);
};

struct fw_module {
  // Inlined probes read these five words by position. All are 0 outside a campaign.
  uintptr_t window_start, window_size; // takes in the static data of every module; may wrap
  uintptr_t data_start, data_size;     // the static data of this module
  uint16_t *load_marks;                // one for each byte of that data

  const struct fw_hooks *hooks; // NULL outside a campaign
  uint8_t *counters, *counters_end;
  uint16_t *sites, *sites_end;
  const uint8_t *site_table, *site_table_end;
};

// Starts each function's record in the site table; `payload_bytes` of compressed JSON follow.
struct fw_site_header {
  uint32_t version, edge_count, site_count, payload_bytes;
};

// What an executable exports to its libraries. All but the first serve the compiler's own
// hooks, which are known only by the address that they return to.
void __fairwing_announce(struct fw_module *module, int loaded);
void __fairwing_hook_block(uintptr_t caller);
void __fairwing_hook_compare(uintptr_t caller, uint64_t a, uint64_t b, uint32_t shape);
void __fairwing_hook_switch(uintptr_t caller, uint64_t value, const uint64_t *cases);
void __fairwing_hook_region(uintptr_t caller, const void *a, size_t a_size, const void *b,
                            size_t b_size, uint32_t flags);
void __fairwing_hook_counters(uint8_t *start, uint8_t *end, uint32_t kind);

static inline int64_t fw_sign_extend(uint64_t value, uint32_t width) {
  return (int64_t)(value << (64 - width)) >> (64 - width);
}

static inline uint32_t fw_equal_bits(uint64_t a, uint64_t b, uint32_t width) {
  return width - (uint32_t)__builtin_popcountll(a ^ b);
}

// Leading equal bits of unequal operands. Signed operands on opposite sides of zero share no
// leading bit however close they are, so their distance stands in for the bits that differ.
static inline uint32_t fw_leading_bits(uint64_t a, uint64_t b, uint32_t shape) {
  uint32_t width = shape & FW_WIDTH_MASK;
  uint64_t difference = a ^ b;
  if ((shape & FW_SIGNED) && difference >> (width - 1)) {
    int64_t x = fw_sign_extend(a, width), y = fw_sign_extend(b, width);
    difference = x > y ? (uint64_t)x - (uint64_t)y : (uint64_t)y - (uint64_t)x;
  }
  return (uint32_t)__builtin_clzll(difference) - (64 - width);
}

static inline uint32_t fw_compare_score(uint64_t a, uint64_t b, uint32_t shape) {
  uint32_t width = shape & FW_WIDTH_MASK;
  if (a == b) return FW_SATURATED | width;
  return shape & FW_ORDERED ? fw_leading_bits(a, b, shape) : fw_equal_bits(a, b, width);
}
