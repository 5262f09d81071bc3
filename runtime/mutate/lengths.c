#include "lengths.h"
#include "integers.h"

// False if it has been overwritten, or has no room for the new value.
static bool add_to(struct fw_length *length, uint8_t *bytes, int64_t growth) {
  uint8_t *field = bytes + length->at;
  uint64_t value = (uint64_t)(length->value + growth);
  if (value >> 8 * length->width ||
      fw_load_integer(field, length->width, length->is_big_endian) != length->value)
    return false;
  fw_store_integer(field, length->value = (uint32_t)value, length->width, length->is_big_endian);
  return true;
}

void fw_lengths_grow(struct fw_lengths *lengths, uint8_t *bytes, uint32_t position, uint32_t size,
                     uint32_t innermost) {
  for (uint32_t i = lengths->count; i--;) {
    struct fw_length *length = &lengths->items[i];
    bool is_whole = position <= length->at || position >= length->at + length->width;
    if (position <= length->at) length->at += size;
    if (position < length->start) {
      length->start += size, length->end += size;
    } else if (position < length->end || (position == length->end && length->start <= innermost)) {
      length->end += size;
      is_whole = is_whole && add_to(length, bytes, size);
    }
    if (!is_whole) fw_drop_length(lengths, i);
  }
}

static uint32_t moved(uint32_t place, uint32_t position, uint32_t size) {
  return place <= position ? place : place - MIN(size, place - position);
}

void fw_lengths_shrink(struct fw_lengths *lengths, uint8_t *bytes, uint32_t position,
                       uint32_t size) {
  for (uint32_t i = lengths->count; i--;) {
    struct fw_length *length = &lengths->items[i];
    bool is_whole = position + size <= length->at || position >= length->at + length->width;
    int64_t span = length->end - length->start;
    length->at = moved(length->at, position, size);
    length->start = moved(length->start, position, size);
    length->end = moved(length->end, position, size);
    if (!is_whole || !add_to(length, bytes, length->end - length->start - span))
      fw_drop_length(lengths, i);
  }
}
