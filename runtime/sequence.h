// Finds the calls in an input, for the code that makes them and the code that mutates them.
#pragma once
#include "abi/calls.h"
#include "runtime.h"

struct fw_call {
  const struct fw_function *function;
  uint32_t start, end; // of all its bytes
};

static inline const struct fw_slot *fw_slots_of(const struct fw_api *api,
                                                const struct fw_function *function) {
  return api->slots + function->first_slot;
}

static inline bool fw_has_contents(const struct fw_slot *slot) { return slot->role >= FW_AS_BYTES; }

static inline bool fw_is_kind_of(const struct fw_api *api, uint32_t kind, uint32_t wanted) {
  while (kind != FW_NONE && kind != wanted) kind = api->kinds[kind].base;
  return kind != FW_NONE;
}

// Where FW_LEAD is next followed by `second`; `end` if nowhere.
static inline uint32_t fw_find_pair(const uint8_t *bytes, uint32_t at, uint32_t end,
                                    uint8_t second) {
  for (const uint8_t *lead; at + 1 < end && (lead = memchr(bytes + at, FW_LEAD, end - at - 1));) {
    at = (uint32_t)(lead - bytes) + 1;
    if (bytes[at] == second) return at - 1;
  }
  return end;
}

static inline const struct fw_function *fw_function_with(const struct fw_api *api, uint32_t hash) {
  uint32_t low = 0, high = api->function_count;
  while (low < high) {
    const uint32_t middle = (low + high) / 2;
    if (api->functions[middle].hash == hash) return &api->functions[middle];
    if (api->functions[middle].hash < hash)
      low = middle + 1;
    else
      high = middle;
  }
  return NULL;
}

// Where a call's contents start, which may be past its end.
static inline uint32_t fw_contents_of(const struct fw_api *api, const struct fw_call *call) {
  uint32_t at = call->start + FW_HEAD_BYTES + 1;
  for (uint32_t i = 0; i < call->function->slot_count; i++)
    at += fw_slots_of(api, call->function)[i].width;
  return at;
}

// Up to FW_MAX_CALLS of them. Calls of functions that are gone are passed over.
static inline uint32_t fw_find_calls(const struct fw_api *api, const uint8_t *bytes, uint32_t size,
                                     struct fw_call *calls) {
  uint32_t count = 0, at = fw_find_pair(bytes, 0, size, FW_MARK);
  while (at + FW_HEAD_BYTES <= size && count < FW_MAX_CALLS) {
    const uint32_t end = fw_find_pair(bytes, at + FW_HEAD_BYTES, size, FW_MARK);
    uint32_t hash;
    memcpy(&hash, bytes + at + 2, sizeof hash);
    calls[count] = (struct fw_call){fw_function_with(api, hash), at, end};
    count += calls[count].function != NULL;
    at = end;
  }
  return count;
}
