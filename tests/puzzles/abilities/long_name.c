// A name that is declared and then used is copied into 180 bytes. Names past 200 are refused.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static volatile char copy[4096];

__attribute__((no_sanitize("coverage"), noinline)) static void check_size(size_t size) {
  if (size > 180) abort();
}

// Stands for a lookup by hash, which gives no sign of being nearly right.
__attribute__((no_sanitize("coverage"), noinline)) static int same(const uint8_t *a,
                                                                   const uint8_t *b, size_t size) {
  while (size && a[size - 1] == b[size - 1] && a[size - 1] >= 'a') size--;
  return !size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  size_t length = (size - 4) / 4;
  if (size < 8 || size % 4 || length > 200) return 0;
  for (size_t i = 0; i < 4; i++) {
    const uint8_t *name = data + i * (length + 1);
    if (!same(data, name, length) || name[length] != "=+*;"[i]) return 0;
  }
  memcpy((char *)copy, data, length);
  check_size(length);
  return 0;
}
