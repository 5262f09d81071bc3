// A table has room for 3,000 keys, and a key that is there already ends the input.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static uint32_t keys[1 << 20];

__attribute__((no_sanitize("coverage"), noinline)) static int is_new(uint32_t key, size_t count) {
  if (count > 3000) abort();
  while (count && keys[count - 1] != key) count--;
  return !count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  for (size_t at = 0, count = 0; at < size; at += 3) {
    uint32_t key = 0;
    while (at < size && data[at] >= 'A' && data[at] <= 'Z') key = 31 * key + data[at++];
    if (!key || size - at < 3 || memcmp(data + at, "=1&", 3) || !is_new(key, count)) return 0;
    keys[count++] = key;
  }
  return 0;
}
