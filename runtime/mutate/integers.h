// Integers as they stand in an input.
#pragma once
#include "../runtime.h"

static inline void fw_store_integer(uint8_t *to, uint64_t value, uint32_t size, bool big_endian) {
  for (uint32_t i = 0; i < size; i++) to[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

static inline uint64_t fw_load_integer(const uint8_t *from, uint32_t size, bool big_endian) {
  uint64_t value = 0;
  for (uint32_t i = 0; i < size; i++)
    value |= (uint64_t)from[big_endian ? size - 1 - i : i] << 8 * i;
  return value;
}

enum { FW_MAX_DECIMAL_BYTES = 21 };

static inline uint32_t fw_format_decimal(uint8_t *text, int64_t value) {
  uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
  uint32_t size = value < 0;
  text[0] = '-';
  for (uint64_t rest = magnitude; size++, rest /= 10;) {
  }
  for (uint32_t at = size; at > (value < 0); magnitude /= 10) text[--at] = '0' + magnitude % 10;
  return size;
}
