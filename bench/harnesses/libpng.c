// Decodes the input as a PNG image to 8-bit RGBA. Checksums are ignored, as is usual in fuzzing,
// unless CHECKS_CRC is defined.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "png.h"

enum { MAX_SIDE = 1024, MAX_ALLOCATION_BYTES = 1 << 20 };

struct unread {
  const uint8_t *data;
  size_t size;
};

static void read_bytes(png_structp png, png_bytep out, size_t size) {
  struct unread *input = png_get_io_ptr(png);
  if (size > input->size) png_error(png, "end of input");
  memcpy(out, input->data, size);
  input->data += size;
  input->size -= size;
}

static void stop_quietly(png_structp png, png_const_charp message) { png_longjmp(png, 1); }

static void ignore_warning(png_structp png, png_const_charp message) {}

// libpng allocates and clears whatever length a chunk claims, up to 2 GB.
static png_voidp allocate(png_structp png, png_alloc_size_t size) {
  return size <= MAX_ALLOCATION_BYTES ? malloc(size) : NULL;
}

static void decode(png_structp png, png_infop info) {
  static png_byte row[MAX_SIDE * 8];
  png_read_info(png, info);
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, 0xff, PNG_FILLER_AFTER);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  png_uint_32 height = png_get_image_height(png, info);
  for (int pass = 0; pass < passes; pass++)
    for (png_uint_32 y = 0; y < height; y++) png_read_row(png, row, NULL);
  png_read_end(png, info);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct unread input = {data, size};
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, stop_quietly, ignore_warning);
  png_infop info = png_create_info_struct(png);
  if (info && setjmp(png_jmpbuf(png)) == 0) {
    png_set_read_fn(png, &input, read_bytes);
    png_set_user_limits(png, MAX_SIDE, MAX_SIDE);
    png_set_chunk_malloc_max(png, MAX_ALLOCATION_BYTES);
    png_set_mem_fn(png, NULL, allocate, NULL);
#ifndef CHECKS_CRC
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
#endif
    png_set_option(png, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
    decode(png, info);
  }
  png_destroy_read_struct(&png, &info, NULL);
  return 0;
}
