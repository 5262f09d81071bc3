// Decodes the first images of the input as a TIFF file.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "tiffio.h"

enum { MAX_SIDE = 256, MAX_IMAGES = 3, MAX_ALLOCATION_BYTES = 1 << 24 };

struct memory {
  const uint8_t *data;
  toff_t size, at;
};

static tmsize_t read_memory(thandle_t handle, void *to, tmsize_t wanted) {
  struct memory *file = handle;
  if (wanted < 0 || file->at >= file->size) return 0;
  toff_t size = (toff_t)wanted < file->size - file->at ? (toff_t)wanted : file->size - file->at;
  memcpy(to, file->data + file->at, size);
  file->at += size;
  return size;
}

static toff_t seek_memory(thandle_t handle, toff_t offset, int from) {
  struct memory *file = handle;
  return file->at = offset + (from == SEEK_SET ? 0 : from == SEEK_CUR ? file->at : file->size);
}

static tmsize_t write_nothing(thandle_t handle, void *from, tmsize_t size) { return -1; }
static int close_memory(thandle_t handle) { return 0; }
static toff_t size_of_memory(thandle_t handle) { return ((struct memory *)handle)->size; }

static void decode(TIFF *tiff) {
  static uint32_t pixels[MAX_SIDE * MAX_SIDE];
  uint32_t width = 0, height = 0;
  TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
  if (width <= MAX_SIDE && height <= MAX_SIDE) TIFFReadRGBAImage(tiff, width, height, pixels, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct memory file = {data, size, 0};
  TIFFSetErrorHandler(NULL);
  TIFFSetWarningHandler(NULL);
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
  TIFFOpenOptionsSetMaxSingleMemAlloc(options, MAX_ALLOCATION_BYTES);
  TIFF *tiff = TIFFClientOpenExt("input", "rm", &file, read_memory, write_nothing, seek_memory,
                                 close_memory, size_of_memory, NULL, NULL, options);
  TIFFOpenOptionsFree(options);
  if (!tiff) return 0;
  int images = 0;
  do decode(tiff);
  while (++images < MAX_IMAGES && TIFFReadDirectory(tiff));
  TIFFClose(tiff);
  return 0;
}
