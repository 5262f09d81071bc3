// Decompresses the input as Zstandard frames.

#include <stdint.h>
#include <stdlib.h>

#include "zstd.h"

enum { MAX_OUTPUT_BYTES = 16384 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  void *plain = malloc(MAX_OUTPUT_BYTES);
  ZSTD_decompress(plain, MAX_OUTPUT_BYTES, data, size);
  free(plain);
  return 0;
}
