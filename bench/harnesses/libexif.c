// Reads the input as Exif data, and formats every value, those of a maker's note too.

#include <stddef.h>
#include <stdint.h>

#include "libexif/exif-data.h"

static char text[1024];

static void format_entry(ExifEntry *entry, void *unused) {
  exif_entry_get_value(entry, text, sizeof text);
}

static void format_content(ExifContent *content, void *unused) {
  exif_content_foreach_entry(content, format_entry, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ExifData *exif = exif_data_new_from_data(data, (unsigned)size);
  if (!exif) return 0;
  exif_data_foreach_content(exif, format_content, NULL);
  ExifMnoteData *note = exif_data_get_mnote_data(exif);
  for (unsigned i = 0; i < exif_mnote_data_count(note); i++)
    exif_mnote_data_get_value(note, i, text, sizeof text);
  exif_data_unref(exif);
  return 0;
}
