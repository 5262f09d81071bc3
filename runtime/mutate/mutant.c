#include "mutant.h"
#include "lengths.h"

// Random draws to make before walking the mask, which is slower and favours the ends of runs.
enum { DRAWS = 6 };

static uint32_t allowed_run(const struct fw_mutant *mutant, uint32_t position, uint32_t size,
                            enum fw_permit permit) {
  if (!mutant->mask) return size;
  uint32_t run = 0;
  while (run < size && (mutant->mask[position + run] & permit)) run++;
  return run;
}

static uint32_t positions(const struct fw_mutant *mutant, enum fw_permit permit) {
  return mutant->size + (permit == FW_MAY_INSERT);
}

bool fw_allows(const struct fw_mutant *mutant, uint32_t position, uint32_t size,
               enum fw_permit permit) {
  return position + size <= positions(mutant, permit) &&
         allowed_run(mutant, position, size, permit) == size;
}

uint32_t fw_draw_position(const struct fw_mutant *mutant, uint32_t last) {
  const struct fw_request *request = &fw_shared->request;
  uint64_t random = fw_random();
  uint32_t centre;
  if (mutant->changed && (random & 0x100))
    centre = mutant->changed_end;
  else if (request->hot_count && (uint8_t)random < request->hot_share)
    centre = request->hot[fw_below(request->hot_count)];
  else
    return (uint32_t)(((random >> 32) * (last + 1)) >> 32);
  // The byte after a change matters most, then the changed byte itself.
  static const int8_t offsets[16] = {0, 0, 0, 0, 0, 0, -1, -1, -1, 1, 1, -2, 2, -3, 3, -4};
  int64_t position = (int64_t)centre + offsets[(random >> 9) & 15];
  return (uint32_t)MIN(MAX(position, 0), last);
}

bool fw_pick(const struct fw_mutant *mutant, uint32_t size, enum fw_permit permit,
             uint32_t *position) {
  if (!size || size > positions(mutant, permit)) return false;
  uint32_t last = positions(mutant, permit) - size, at = 0;
  for (int draw = 0; draw < DRAWS; draw++) {
    *position = at = fw_draw_position(mutant, last);
    if (allowed_run(mutant, at, size, permit) == size) return true;
  }
  for (uint32_t walked = 0; walked <= last;) {
    uint32_t run = allowed_run(mutant, at, size, permit);
    *position = at;
    if (run == size) return true;
    run = MIN(run, last - at);
    walked += run + 1;
    at = at + run == last ? 0 : at + run + 1;
  }
  return false;
}

bool fw_pick_span(const struct fw_mutant *mutant, uint32_t *size, enum fw_permit permit,
                  uint32_t *position) {
  if (!*size || !fw_pick(mutant, 1, permit, position)) return false;
  *size = allowed_run(mutant, *position, MIN(*size, mutant->size - *position), permit);
  return true;
}

static uint8_t *open_gap(struct fw_mutant *mutant, uint32_t position, uint32_t size,
                         uint32_t innermost) {
  uint32_t tail = mutant->size - position;
  memmove(mutant->bytes + position + size, mutant->bytes + position, tail);
  if (mutant->mask) {
    memmove(mutant->mask + position + size, mutant->mask + position, tail + 1);
    memset(mutant->mask + position, FW_MAY_ALL, size);
  }
  mutant->size += size;
  if (mutant->lengths) fw_lengths_grow(mutant->lengths, mutant->bytes, position, size, innermost);
  return fw_touch(mutant, position, size);
}

// Bytes at the end of a record may lengthen it, or be the next record.
uint8_t *fw_open_gap(struct fw_mutant *mutant, uint32_t position, uint32_t size) {
  uint32_t last_start = 0;
  for (uint32_t i = 0; mutant->lengths && i < mutant->lengths->count; i++)
    if (mutant->lengths->items[i].end == position)
      last_start = MAX(last_start, mutant->lengths->items[i].start);
  bool is_sibling = last_start && fw_one_in(fw_shared->tuning.sibling_odds);
  return open_gap(mutant, position, size, is_sibling ? last_start - 1 : position);
}

void fw_remove(struct fw_mutant *mutant, uint32_t position, uint32_t size) {
  uint32_t tail = mutant->size - position - size;
  memmove(mutant->bytes + position, mutant->bytes + position + size, tail);
  if (mutant->mask) {
    // The gaps at the two ends become one, which is open only if both were.
    uint8_t kept = mutant->mask[position] | (uint8_t)~FW_MAY_INSERT;
    memmove(mutant->mask + position, mutant->mask + position + size, tail + 1);
    mutant->mask[position] &= kept;
  }
  mutant->size -= size;
  if (mutant->lengths) fw_lengths_shrink(mutant->lengths, mutant->bytes, position, size);
  fw_touch(mutant, position, 0);
}

// `length` has its old value back, and gets the new one from the change of size.
static bool resize_span(struct fw_mutant *mutant, struct fw_length length, uint64_t value) {
  uint64_t added = value - length.value, removed = length.value - value;
  bool grows = added <= fw_room(mutant) && fw_allows(mutant, length.end, 1, FW_MAY_INSERT);
  if (!grows &&
      (removed > length.end - length.start ||
       !fw_allows(mutant, length.end - (uint32_t)removed, (uint32_t)removed, FW_MAY_DELETE)))
    return false;
  fw_store_integer(mutant->bytes + length.at, length.value, length.width, length.is_big_endian);
  if (grows)
    memset(open_gap(mutant, length.end, (uint32_t)added, length.start),
           fw_one_in(2) ? 0 : (uint8_t)fw_random(), added);
  else
    fw_remove(mutant, length.end - (uint32_t)removed, (uint32_t)removed);
  return true;
}

void fw_settle_lengths(struct fw_mutant *mutant, bool may_resize) {
  for (uint32_t i = 0; i < mutant->lengths->count;) {
    struct fw_length length = mutant->lengths->items[i];
    uint64_t value = fw_load_integer(mutant->bytes + length.at, length.width, length.is_big_endian);
    if (value == length.value)
      i++;
    else if (may_resize && resize_span(mutant, length, value))
      i = 0, may_resize = false; // that may have dropped others
    else
      fw_drop_length(mutant->lengths, i);
  }
}

bool fw_replace(struct fw_mutant *mutant, uint32_t position, uint32_t old_size,
                const uint8_t *bytes, uint32_t size) {
  // Bytes that stay as they are need no permit, so a half-matched keyword can be completed.
  while (old_size && size && position < mutant->size && mutant->bytes[position] == *bytes)
    position++, old_size--, bytes++, size--;
  uint32_t common = MIN(old_size, size), end = position + common;
  if ((!old_size && !size) || !fw_allows(mutant, position, common, FW_MAY_OVERWRITE)) return false;
  if (size > old_size) {
    if (size - common > fw_room(mutant) || !fw_allows(mutant, end, 1, FW_MAY_INSERT)) return false;
    fw_open_gap(mutant, end, size - common);
  } else if (size < old_size) {
    if (!fw_allows(mutant, end, old_size - common, FW_MAY_DELETE)) return false;
    fw_remove(mutant, end, old_size - common);
  }
  fw_touch(mutant, position, size);
  if (size) memcpy(mutant->bytes + position, bytes, size);
  return true;
}

bool fw_insert_anywhere(struct fw_mutant *mutant, const uint8_t *bytes, uint32_t size) {
  uint32_t position;
  if (!size || size > fw_room(mutant) || !fw_pick(mutant, 1, FW_MAY_INSERT, &position))
    return false;
  memcpy(fw_open_gap(mutant, position, size), bytes, size);
  return true;
}

bool fw_write_anywhere(struct fw_mutant *mutant, const uint8_t *bytes, uint32_t size) {
  uint32_t position;
  if (!fw_pick(mutant, size, FW_MAY_OVERWRITE, &position)) return false;
  memcpy(fw_touch(mutant, position, size), bytes, size);
  return true;
}
