// Reads the tables of a TrueType font and measures its glyphs at a fixed size.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TABLES = 32, PIXELS_PER_EM = 16 };
enum { X_SHORT = 2, REPEAT = 8, X_SAME = 16 };
enum { WORD_ARGUMENTS = 1, MORE_COMPONENTS = 32 };

typedef struct {
  char tag[4];
  const uint8_t *data;
  uint32_t length;
} Table;

typedef struct {
  Table tables[MAX_TABLES];
  const Table *loca, *glyf, *hmtx;
  unsigned table_count, glyph_count, metric_count;
  int units_per_em, long_offsets;
} Font;

typedef struct {
  int64_t right, points;
} Extent;

static uint16_t u16(const uint8_t *p) { return p[0] << 8 | p[1]; }
static int16_t s16(const uint8_t *p) { return (int16_t)u16(p); }
static uint32_t u32(const uint8_t *p) { return (uint32_t)u16(p) << 16 | u16(p + 2); }

static int64_t to_pixels(const Font *font, int64_t units) {
  return units * PIXELS_PER_EM / font->units_per_em;
}

static const Table *find_table(const Font *font, const char *tag, uint32_t min_length) {
  for (unsigned i = 0; i < font->table_count; i++) {
    const Table *table = &font->tables[i];
    if (memcmp(table->tag, tag, 4) == 0 && table->length >= min_length) return table;
  }
  return NULL;
}

static int read_directory(Font *font, const uint8_t *data, size_t size) {
  if (size < 12 || u32(data) != 0x00010000) return -1;
  font->table_count = u16(data + 4);
  if (font->table_count > MAX_TABLES || size < 12 + 16 * font->table_count) return -1;
  for (unsigned i = 0; i < font->table_count; i++) {
    const uint8_t *entry = data + 12 + 16 * i;
    uint32_t offset = u32(entry + 8), length = u32(entry + 12);
    // BUG table_wrap: the sum wraps around in 32 bits
    if (offset + length > size) return -1;
    memcpy(font->tables[i].tag, entry, 4);
    font->tables[i].data = data + offset;
    font->tables[i].length = length;
  }
  return 0;
}

static int read_headers(Font *font) {
  const Table *head = find_table(font, "head", 54), *maxp = find_table(font, "maxp", 6);
  const Table *hhea = find_table(font, "hhea", 36);
  if (!head || !maxp || !hhea) return -1;
  // BUG zero_em: unitsPerEm may be zero
  font->units_per_em = u16(head->data + 18);
  font->long_offsets = s16(head->data + 50) != 0;
  font->glyph_count = u16(maxp->data + 4);
  font->metric_count = u16(hhea->data + 34);
  font->hmtx = find_table(font, "hmtx", 4 * font->metric_count);
  font->loca = find_table(font, "loca", (font->glyph_count + 1) * (font->long_offsets ? 4 : 2));
  font->glyf = find_table(font, "glyf", 0);
  if (!font->hmtx || !font->metric_count) return -1;
  // BUG missing_loca: a font with outlines may lack a usable loca table
  return 0;
}

static unsigned advance_width(const Font *font, unsigned glyph) {
  if (glyph >= font->metric_count) glyph = font->metric_count - 1;
  return u16(font->hmtx->data + 4 * glyph);
}

static uint32_t glyph_offset(const Font *font, unsigned glyph) {
  if (font->long_offsets) return u32(font->loca->data + 4 * glyph);
  return 2u * u16(font->loca->data + 2 * glyph);
}

static int read_flags(const uint8_t **cursor, const uint8_t *end, uint8_t *flags, unsigned count) {
  const uint8_t *p = *cursor;
  for (unsigned i = 0; i < count;) {
    if (p == end) return -1;
    uint8_t flag = flags[i++] = *p++;
    if (flag & REPEAT) {
      if (p == end) return -1;
      // BUG flag_repeat: the run may go past the last point
      for (unsigned run = *p++; run > 0; run--) flags[i++] = flag;
    }
  }
  *cursor = p;
  return 0;
}

static int load_simple(const uint8_t *p, const uint8_t *end, int contours, Extent *extent) {
  if (end - p < 2 * contours + 2) return -1;
  p += 2 * contours;
  unsigned count = u16(p - 2) + 1, instructions = u16(p);
  if (end - p < 2 + instructions) return -1;
  p += 2 + instructions;
  uint8_t *flags = malloc(count);
  if (!flags) return -1;
  int status = read_flags(&p, end, flags, count);
  int64_t x = 0;
  for (unsigned i = 0; i < count && status == 0; i++) {
    int width = flags[i] & X_SHORT ? 1 : flags[i] & X_SAME ? 0 : 2;
    if (end - p < width) {
      status = -1;
      break;
    }
    if (width == 1) x += flags[i] & X_SAME ? *p : -*p;
    if (width == 2) x += s16(p);
    p += width;
    if (x > extent->right) extent->right = x;
  }
  extent->points += count;
  free(flags);
  return status;
}

static int load_glyph(const Font *font, unsigned glyph, Extent *extent);

static int load_composite(const Font *font, const uint8_t *p, const uint8_t *end, Extent *extent) {
  unsigned flags;
  do {
    if (end - p < 4) return -1;
    flags = u16(p);
    // BUG component_index: the component is not checked against the number of glyphs
    unsigned component = u16(p + 2);
    int length = flags & WORD_ARGUMENTS ? 8 : 6;
    if (end - p < length) return -1;
    Extent part = {0};
    // BUG component_cycle: a glyph may contain itself, and the depth has no limit
    if (load_glyph(font, component, &part) < 0) return -1;
    part.right += flags & WORD_ARGUMENTS ? s16(p + 4) : (int8_t)p[4];
    if (part.right > extent->right) extent->right = part.right;
    extent->points += part.points;
    p += length;
  } while (flags & MORE_COMPONENTS);
  return 0;
}

static int load_glyph(const Font *font, unsigned glyph, Extent *extent) {
  uint32_t start = glyph_offset(font, glyph), stop = glyph_offset(font, glyph + 1);
  if (start == stop) return 0;
  if (start > stop || stop > font->glyf->length || stop - start < 10) return -1;
  const uint8_t *p = font->glyf->data + start, *end = font->glyf->data + stop;
  int contours = s16(p);
  if (contours < 0) return load_composite(font, p + 10, end, extent);
  return contours ? load_simple(p + 10, end, contours, extent) : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Font font = {0};
  if (read_directory(&font, data, size) < 0 || read_headers(&font) < 0) return 0;
  int64_t width = 0;
  for (unsigned glyph = 0; glyph < font.glyph_count; glyph++) {
    Extent extent = {0};
    if (font.glyf && load_glyph(&font, glyph, &extent) < 0) return 0;
    unsigned advance = advance_width(&font, glyph);
    if (extent.right > advance)
      width += to_pixels(&font, extent.right);
    else
      width += to_pixels(&font, advance);
  }
  if (width > 100000) fprintf(stderr, "the specimen is %lld pixels wide\n", (long long)width);
  return 0;
}
