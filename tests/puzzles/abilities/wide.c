// Equalities of 128 bits: of integers, and of vectors.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t lanes __attribute__((vector_size(16)));
static volatile int passed;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  unsigned __int128 serial, same;
  lanes tag;
  if (size < 32) return 0;
  memcpy(&serial, data, 16), memcpy(&tag, data + 16, 16);
  if (serial != ((unsigned __int128)0x6c1f0e93d2a7b845 << 64 | 0xf03a5971be24c86d)) return 0;
  passed = 1;
  tag = (lanes)(tag == (lanes){201, 7, 88, 143, 19, 250, 61, 172, 33, 94, 217, 5, 126, 180, 47, 9});
  memcpy(&same, &tag, 16);
  if (!~same) abort();
  return 0;
}
