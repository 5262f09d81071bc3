// Decodes the input as a still WebP image, lossy or lossless.

#include <stdint.h>

#include "src/webp/decode.h"

enum { MAX_SIDE = 256, CHANNELS = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static uint8_t pixels[MAX_SIDE * MAX_SIDE * CHANNELS];
  int width, height;
  if (WebPGetInfo(data, size, &width, &height) && width <= MAX_SIDE && height <= MAX_SIDE)
    WebPDecodeRGBAInto(data, size, pixels, sizeof pixels, width * CHANNELS);
  return 0;
}
