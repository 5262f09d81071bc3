// Decodes the input as a JPEG 2000 image, in its boxes or as a bare codestream.

#include <stdint.h>
#include <string.h>

#include "openjpeg.h"

enum { MAX_SIDE = 256, MAX_COMPONENTS = 8, BUFFER_BYTES = 4096 };

struct memory {
  const uint8_t *data;
  size_t size, at;
};

static OPJ_SIZE_T read_memory(void *to, OPJ_SIZE_T wanted, void *handle) {
  struct memory *file = handle;
  if (file->at >= file->size) return (OPJ_SIZE_T)-1;
  size_t size = wanted < file->size - file->at ? wanted : file->size - file->at;
  memcpy(to, file->data + file->at, size);
  file->at += size;
  return size;
}

static OPJ_OFF_T skip_memory(OPJ_OFF_T count, void *handle) {
  ((struct memory *)handle)->at += count;
  return count;
}

static OPJ_BOOL seek_memory(OPJ_OFF_T offset, void *handle) {
  ((struct memory *)handle)->at = offset;
  return OPJ_TRUE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct memory file = {data, size, 0};
  opj_stream_t *stream = opj_stream_create(BUFFER_BYTES, OPJ_TRUE);
  opj_stream_set_read_function(stream, read_memory);
  opj_stream_set_skip_function(stream, skip_memory);
  opj_stream_set_seek_function(stream, seek_memory);
  opj_stream_set_user_data(stream, &file, NULL);
  opj_stream_set_user_data_length(stream, size);

  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  opj_codec_t *codec = opj_create_decompress(size && data[0] ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
  opj_image_t *image = NULL;
  if (opj_setup_decoder(codec, &parameters) && opj_read_header(stream, codec, &image) &&
      image->x1 <= MAX_SIDE && image->y1 <= MAX_SIDE && image->numcomps <= MAX_COMPONENTS &&
      opj_decode(codec, stream, image))
    opj_end_decompress(codec, stream);
  opj_image_destroy(image);
  opj_destroy_codec(codec);
  opj_stream_destroy(stream);
  return 0;
}
