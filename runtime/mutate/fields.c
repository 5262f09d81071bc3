// No format is known, so any integer that would fit is a candidate, and each mutant guesses anew
// which of them are real.
#include "fields.h"

enum {
  MAX_DISTANCE = 2048, // bytes before a change that are searched for its fields
  MAX_TAG_BYTES = 4,   // between a length and what it counts
};

// Whether the integer at `at` could have been the length of something that holds `position`, or
// the offset of something after it.
static bool spans(uint64_t value, uint32_t at, uint32_t width, uint32_t position,
                  uint32_t old_size) {
  if (!value || value > old_size) return false;
  if (width == 1) return position <= at + 1 + value && at + 1 + value <= old_size;
  bool is_length = position <= at + width + MAX_TAG_BYTES + value && at + value <= old_size;
  return is_length || value >= position;
}

void fw_mend_fields(struct fw_mutant *mutant, uint32_t position, uint32_t old_size) {
  const uint32_t width = 1u << fw_below(3), first = position - MIN(position, MAX_DISTANCE);
  const bool big_endian = fw_one_in(2);
  const int64_t growth = (int64_t)mutant->size - old_size;
  // Nested records need all their lengths mended, and a list of records only the nearest.
  const bool mends_one = fw_one_in(4), skips_some = mends_one || fw_one_in(2);
  for (uint32_t end = position; end >= first + width; end--) {
    uint8_t *field = mutant->bytes + end - width;
    uint64_t value = fw_load_integer(field, width, big_endian);
    if (!spans(value, end - width, width, position, old_size) || (int64_t)value + growth < 0 ||
        !fw_allows(mutant, end - width, width, FW_MAY_OVERWRITE) || (skips_some && fw_one_in(3)))
      continue;
    fw_store_integer(field, value + (uint64_t)growth, width, big_endian);
    if (mends_one) return;
    end -= width - 1;
  }
}
