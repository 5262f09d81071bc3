#include "mutant.h"

// Random draws to make before walking the mask, which is slower and favours the ends of runs.
enum { DRAWS = 6 };

static uint32_t allowed_run(const struct fw_draft *draft, uint32_t position, uint32_t size,
                            enum fw_permit permit) {
  if (!draft->mask) return size;
  uint32_t run = 0;
  while (run < size && (draft->mask[position + run] & permit)) run++;
  return run;
}

static uint32_t positions(const struct fw_draft *draft, enum fw_permit permit) {
  return draft->size + (permit == FW_MAY_INSERT);
}

bool fw_allows(const struct fw_draft *draft, uint32_t position, uint32_t size,
               enum fw_permit permit) {
  return position + size <= positions(draft, permit) &&
         allowed_run(draft, position, size, permit) == size;
}

uint32_t fw_draw_position(const struct fw_draft *draft, uint32_t last) {
  const struct fw_request *request = &fw_shared->request;
  uint64_t random = fw_random();
  uint32_t centre;
  if (draft->changed && (random & 0x100))
    centre = draft->changed_end;
  else if (request->hot_count && (uint8_t)random < request->hot_share)
    centre = request->hot[fw_below(request->hot_count)];
  else
    return (uint32_t)(((random >> 32) * (last + 1)) >> 32);
  // The byte after a change matters most, then the changed byte itself.
  static const int8_t offsets[16] = {0, 0, 0, 0, 0, 0, -1, -1, -1, 1, 1, -2, 2, -3, 3, -4};
  int64_t position = (int64_t)centre + offsets[(random >> 9) & 15];
  return (uint32_t)MIN(MAX(position, 0), last);
}

bool fw_pick(const struct fw_draft *draft, uint32_t size, enum fw_permit permit,
             uint32_t *position) {
  if (!size || size > positions(draft, permit)) return false;
  uint32_t last = positions(draft, permit) - size, at = 0;
  for (int draw = 0; draw < DRAWS; draw++) {
    *position = at = fw_draw_position(draft, last);
    if (allowed_run(draft, at, size, permit) == size) return true;
  }
  for (uint32_t walked = 0; walked <= last;) {
    uint32_t run = allowed_run(draft, at, size, permit);
    *position = at;
    if (run == size) return true;
    run = MIN(run, last - at);
    walked += run + 1;
    at = at + run == last ? 0 : at + run + 1;
  }
  return false;
}

bool fw_pick_span(const struct fw_draft *draft, uint32_t *size, enum fw_permit permit,
                  uint32_t *position) {
  if (!*size || !fw_pick(draft, 1, permit, position)) return false;
  *size = allowed_run(draft, *position, MIN(*size, draft->size - *position), permit);
  return true;
}

uint8_t *fw_open_gap(struct fw_draft *draft, uint32_t position, uint32_t size) {
  uint32_t tail = draft->size - position;
  memmove(draft->bytes + position + size, draft->bytes + position, tail);
  if (draft->mask) {
    memmove(draft->mask + position + size, draft->mask + position, tail + 1);
    memset(draft->mask + position, FW_MAY_ALL, size);
  }
  draft->size += size;
  return fw_touch(draft, position, size);
}

void fw_remove(struct fw_draft *draft, uint32_t position, uint32_t size) {
  uint32_t tail = draft->size - position - size;
  memmove(draft->bytes + position, draft->bytes + position + size, tail);
  if (draft->mask) {
    // The gaps at the two ends become one, which is open only if both were.
    uint8_t kept = draft->mask[position] | (uint8_t)~FW_MAY_INSERT;
    memmove(draft->mask + position, draft->mask + position + size, tail + 1);
    draft->mask[position] &= kept;
  }
  draft->size -= size;
  fw_touch(draft, position, 0);
}

bool fw_replace(struct fw_draft *draft, uint32_t position, uint32_t old_size, const uint8_t *bytes,
                uint32_t size) {
  // Bytes that stay as they are need no permit, so a half-matched keyword can be completed.
  while (old_size && size && position < draft->size && draft->bytes[position] == *bytes)
    position++, old_size--, bytes++, size--;
  uint32_t common = MIN(old_size, size), end = position + common;
  if ((!old_size && !size) || !fw_allows(draft, position, common, FW_MAY_OVERWRITE)) return false;
  if (size > old_size) {
    if (size - common > fw_room(draft) || !fw_allows(draft, end, 1, FW_MAY_INSERT)) return false;
    fw_open_gap(draft, end, size - common);
  } else if (size < old_size) {
    if (!fw_allows(draft, end, old_size - common, FW_MAY_DELETE)) return false;
    fw_remove(draft, end, old_size - common);
  }
  fw_touch(draft, position, size);
  if (size) memcpy(draft->bytes + position, bytes, size);
  return true;
}

bool fw_insert_anywhere(struct fw_draft *draft, const uint8_t *bytes, uint32_t size) {
  uint32_t position;
  if (!size || size > fw_room(draft) || !fw_pick(draft, 1, FW_MAY_INSERT, &position)) return false;
  memcpy(fw_open_gap(draft, position, size), bytes, size);
  return true;
}

bool fw_write_anywhere(struct fw_draft *draft, const uint8_t *bytes, uint32_t size) {
  uint32_t position;
  if (!fw_pick(draft, size, FW_MAY_OVERWRITE, &position)) return false;
  memcpy(fw_touch(draft, position, size), bytes, size);
  return true;
}
