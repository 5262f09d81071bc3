// A key that is made at run time, and compared by a function that a pointer chooses.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int (*volatile collate)(const void *, const void *, size_t) = memcmp;
static volatile uint8_t salt = 77;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint8_t key[20];
  for (size_t i = 0; i < sizeof key; i++) key[i] = (uint8_t)(salt * i * i + 3 * i);
  if (size >= sizeof key && !collate(data, key, sizeof key)) abort();
  return 0;
}
