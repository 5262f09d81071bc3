// Decodes the input as a JPEG image.

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>

#include "jpeglib.h"

enum { MAX_SIDE = 256 };

static jmp_buf failed;

static void stop_quietly(j_common_ptr decoder) { longjmp(failed, 1); }

static void ignore_message(j_common_ptr decoder, int level) {}

static void decode(struct jpeg_decompress_struct *decoder) {
  static JSAMPLE samples[MAX_SIDE * MAX_COMPONENTS];
  JSAMPROW row = samples;
  jpeg_read_header(decoder, TRUE);
  if (decoder->image_width > MAX_SIDE || decoder->image_height > MAX_SIDE) return;
  jpeg_start_decompress(decoder);
  while (decoder->output_scanline < decoder->output_height) jpeg_read_scanlines(decoder, &row, 1);
  jpeg_finish_decompress(decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static struct jpeg_decompress_struct decoder;
  struct jpeg_error_mgr errors;
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = stop_quietly;
  errors.emit_message = ignore_message;
  jpeg_create_decompress(&decoder);
  if (setjmp(failed) == 0) {
    jpeg_mem_src(&decoder, data, size);
    decode(&decoder);
  }
  jpeg_destroy_decompress(&decoder);
  return 0;
}
