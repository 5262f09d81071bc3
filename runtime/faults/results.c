#include "results.h"

struct fw_result *fw_result;

void fw_begin_result(struct fw_result *result) {
  *(fw_result = result) = (struct fw_result){0};
  fw_shared->oracles.record_bytes = fw_shared->oracles.call_count = 0;
}

static uint64_t hash_of_record(uint64_t hash, int form, const uint8_t *bytes, size_t size) {
  hash = fw_mixed(hash, (uint64_t)size << 8 | (uint8_t)form);
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    size - at < sizeof word ? memcpy(&word, bytes + at, size - at)
                            : __builtin_memcpy(&word, bytes + at, sizeof word);
    hash = fw_mixed(hash, word);
  }
  return hash;
}

static size_t unpadded_size(const uint8_t *bytes, size_t size) {
  for (uint64_t word; size >= sizeof word; size -= sizeof word) {
    __builtin_memcpy(&word, bytes + size - sizeof word, sizeof word);
    if (word) break;
  }
  while (size && !bytes[size - 1]) size--;
  return size;
}

// One that does not fit is cut short.
static void keep_record(const char *label, int form, const void *bytes, size_t size) {
  const size_t start = fw_shared->oracles.record_bytes, label_size = strlen(label) + 1;
  const size_t body = start + 1 + label_size + sizeof(uint32_t);
  if (body > FW_MAX_RESULT_BYTES) return;
  const uint32_t kept = (uint32_t)MIN(size, FW_MAX_RESULT_BYTES - body);
  uint8_t *records = fw_shared->oracles.records;
  records[start] = (uint8_t)form;
  memcpy(&records[start + 1], label, label_size);
  memcpy(&records[body - sizeof kept], &kept, sizeof kept);
  if (kept) memcpy(&records[body], bytes, kept);
  fw_shared->oracles.record_bytes = (uint32_t)(body + kept);
}

void fw_record_result(const char *label, int form, const void *bytes, size_t size) {
  struct fw_result *result = fw_result;
  if (!result) return;
  if (form == 't' && !bytes) form = 'p', bytes = "NULL", size = 4;
  if (form == 't') form = 's', size = strlen(bytes);
  if (form == 'z') form = 's', size = unpadded_size(bytes, size);
  result->hash = hash_of_record(result->hash, form, bytes, size);
  if (form == '?') result->is_void = 1;
  if (form == '!') result->outcome = (uint32_t)hash_of_record(result->outcome, form, bytes, size);
  result->records++;
  keep_record(label, form, bytes, size);
}
