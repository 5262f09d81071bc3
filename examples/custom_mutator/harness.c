// A harness for a format whose last four bytes are a checksum of the rest.
//
//   fairwing fuzz examples/custom_mutator/harness.c --stop-on-finding
//
// Almost every blind change breaks the checksum, and the parser then refuses the input. The custom
// mutator lets Fairwing change the payload, and then mends the checksum.

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

enum { CHECKSUM_BYTES = 4 };

static uint32_t checksum(const uint8_t *data, size_t size) {
  uint32_t sum = 17;
  for (size_t i = 0; i < size; i++) sum = (sum ^ sum >> 13) * 0x2c1b3c6d + data[i];
  return sum;
}

// Whether the checksum is right, without a comparison that says what it should have been.
static int is_sound(const uint8_t *data, size_t size) {
  uint32_t stored;
  memcpy(&stored, data + size, sizeof stored);
  uint32_t difference = stored ^ checksum(data, size);
  return checksum((const uint8_t *)&difference, sizeof difference) ==
         checksum((const uint8_t *)"\0\0\0", 4);
}

static void parse(const uint8_t *payload, size_t size) {
  if (size < 9 || memcmp(payload, "resize=", 7)) return;
  char *row = malloc(16);
  if (payload[7] == '-') row[payload[8] % 32] = 0; // the bug: the row has 16 bytes
  free(*(char *volatile *)&row);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size >= CHECKSUM_BYTES && is_sound(data, size - CHECKSUM_BYTES))
    parse(data, size - CHECKSUM_BYTES);
  return 0;
}

#ifndef WITHOUT_MUTATOR
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
  (void)seed;
  if (max_size <= CHECKSUM_BYTES) return 0;
  size = size >= CHECKSUM_BYTES ? size - CHECKSUM_BYTES : 0;
  size = LLVMFuzzerMutate(data, size, max_size - CHECKSUM_BYTES);
  uint32_t sum = checksum(data, size);
  memcpy(data + size, &sum, sizeof sum);
  return size + CHECKSUM_BYTES;
}
#endif
