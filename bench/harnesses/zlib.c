// Inflates the input as a zlib or gzip stream, then deflates what came out.

#include <stdint.h>

#include "zlib.h"

enum { MAX_OUTPUT_BYTES = 16384, INFLATE_STEP_BYTES = 1024, EITHER_HEADER = 32 };
// A small window and hash table are quick to clear, and short inputs can fill them.
enum { DEFLATE_WINDOW_BITS = 10, DEFLATE_MEMORY_LEVEL = 2 };

static Bytef plain[MAX_OUTPUT_BYTES], packed[2 * MAX_OUTPUT_BYTES];

static uInt unpack(const uint8_t *data, size_t size) {
  z_stream stream = {.next_in = data, .avail_in = (uInt)size, .next_out = plain};
  if (inflateInit2(&stream, MAX_WBITS + EITHER_HEADER) != Z_OK) return 0;
  do stream.avail_out = INFLATE_STEP_BYTES;
  while (inflate(&stream, Z_NO_FLUSH) == Z_OK &&
         stream.total_out + INFLATE_STEP_BYTES <= MAX_OUTPUT_BYTES);
  inflateEnd(&stream);
  return (uInt)stream.total_out;
}

static void pack(uInt size, uint8_t settings) {
  z_stream stream = {
      .next_in = plain, .avail_in = size, .next_out = packed, .avail_out = sizeof packed};
  int level = settings % 10, strategy = settings / 10 % (Z_FIXED + 1);
  if (deflateInit2(&stream, level, Z_DEFLATED, DEFLATE_WINDOW_BITS, DEFLATE_MEMORY_LEVEL,
                   strategy) != Z_OK)
    return;
  deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uInt unpacked = unpack(data, size);
  if (unpacked > 0) pack(unpacked, data[size - 1]);
  return 0;
}
