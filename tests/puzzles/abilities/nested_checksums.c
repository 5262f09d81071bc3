// A body with a hash of its own lies inside a frame whose checksum, written in hexadecimal, covers
// that hash too.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static uint32_t hash(const uint8_t *bytes, size_t size, uint32_t factor) {
  uint32_t sum = 17;
  while (size--) sum = (sum ^ sum >> 15) * factor + *bytes++;
  return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char digits[9] = {0};
  uint32_t inner, command;
  if (size < 24) return 0;
  memcpy(digits, data + size - 8, 8), memcpy(&inner, data, 4), memcpy(&command, data + 8, 4);
  if (strtoul(digits, NULL, 16) != hash(data, size - 8, 0x01000193)) return 0;
  if (hash(data + 4, size - 12, 0x5bd1e995) != inner) return 0;
  if (command == 0x7e11ca5e) abort();
  return 0;
}
