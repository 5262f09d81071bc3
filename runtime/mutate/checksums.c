#include "checksums.h"
#include "integers.h"

enum { NOWHERE = UINT32_MAX };

// fairwing/model/checksums.py does the same. Returns the size.
static uint32_t spell(const struct fw_checksum *checksum, const struct fw_mismatch *mismatch,
                      uint32_t side, uint8_t *out) {
  if (!mismatch->are_numbers)
    return memcpy(out, mismatch->sides[side], mismatch->sizes[side]), mismatch->sizes[side];
  uint64_t value = fw_load_integer(mismatch->sides[side], 8, false);
  if (!checksum->base) fw_store_integer(out, value, checksum->size, checksum->is_big_endian);
  for (uint32_t at = checksum->base ? checksum->size : 0; at; value /= checksum->base) {
    uint8_t digit = (uint8_t)(value % checksum->base);
    out[--at] = digit < 10 ? '0' + digit : (checksum->is_upper_case ? 'A' : 'a') + digit - 10;
  }
  return checksum->size;
}

// By hand: a sanitizer would take the shared memory for unchecked, and hooks for the target's.
static bool stands_at(const uint8_t *bytes, const volatile uint8_t *wanted, uint32_t size) {
  uint32_t same = 0;
  while (same < size && bytes[same] == wanted[same]) same++;
  return same == size;
}

// From `from` to the end, and then from the start.
static uint32_t place_of(const uint8_t *bytes, uint32_t size, const uint8_t *wanted,
                         uint32_t wanted_size, uint32_t from) {
  if (!wanted_size || wanted_size > size) return NOWHERE;
  uint32_t places = size - wanted_size + 1, at = from < places ? from : 0;
  for (uint32_t left = places; left; left--, at = at + 1 == places ? 0 : at + 1)
    if (bytes[at] == *wanted && stands_at(bytes + at, wanted, wanted_size)) return at;
  return NOWHERE;
}

bool fw_mend_checksums(struct fw_mending *mending, uint8_t *bytes, uint32_t size) {
  if (mending->rounds++ >= fw_shared->tuning.mending_rounds) return false;
  uint32_t from = mending->from;
  for (uint32_t i = 0; i < MIN(fw_shared->wrong_sum_count, FW_MAX_WRONG_SUMS); i++) {
    const struct fw_wrong_sum *wrong = &fw_shared->wrong_sums[i];
    const struct fw_checksum *checksum = &fw_shared->checksums[wrong->checksum % FW_MAX_CHECKSUMS];
    uint8_t stored[FW_MAX_SIDE_BYTES], computed[FW_MAX_SIDE_BYTES];
    uint32_t width = spell(checksum, &wrong->mismatch, checksum->stored_side, stored);
    if (spell(checksum, &wrong->mismatch, !checksum->stored_side, computed) != width) return i;
    bool was_misplaced = !i && mending->slot == checksum->slot && mending->size == width &&
                         stands_at(mending->stored, stored, width);
    uint32_t at = place_of(bytes, size, stored, width, was_misplaced ? mending->place + 1 : from);
    if (at == NOWHERE) return i;
    if (was_misplaced) memcpy(bytes + mending->place, stored, width);
    memcpy(bytes + at, computed, width);
    from = at + width;
    if (i) continue;
    mending->slot = checksum->slot, mending->place = at, mending->size = width;
    memcpy(mending->stored, stored, width);
  }
  return true;
}
