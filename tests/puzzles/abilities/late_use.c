// An optional record is read first, and its value does harm only after a body that is hard to make.
// The seed that has both does nothing that the shorter seeds do not.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { RECORD_BYTES = 5, BODY_BYTES = 12 };

static volatile int sink;
static volatile _Bool never;

// It has no comparison, so no probe sees how near a value is.
static __attribute__((noinline)) _Bool is_zero(uint32_t value) {
  volatile uint64_t less = (uint64_t)value - 1;
  return less >> 32 & 1;
}

static uint32_t word_at(const uint8_t *bytes) {
  uint32_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

static _Bool is_shorter(size_t size, size_t needed) { return !is_zero((size - needed) >> 32); }

#define EIGHT(each) each each each each each each each each

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint32_t value = 0, key = 0xf3f2f1f0;
  if (is_shorter(size, RECORD_BYTES)) return 0;
  if (is_zero(word_at(data) ^ 0x04030201)) {
    sink = value = data[RECORD_BYTES - 1];
    key = 0xe3e2e1e0;
    data += RECORD_BYTES, size -= RECORD_BYTES;
  }
  if (is_shorter(size, BODY_BYTES)) return 0;
  if (!is_zero((word_at(data) ^ key) | (word_at(data + 4) ^ 0xf7f6f5f4) |
               (word_at(data + 8) ^ 0xfbfaf9f8)))
    return 0;
  EIGHT(EIGHT(EIGHT(if (never) sink = 1;)))
  if (is_zero((value & 7) ^ 5)) abort();
  return 0;
}
