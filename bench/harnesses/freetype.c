// Opens the input as a font of any format, then hints and renders its first glyphs.

#include <stdint.h>

#include <ft2build.h>
#include FT_FREETYPE_H

enum { MAX_GLYPHS = 8, EM_PIXELS = 16, MAX_BITMAP_SIDE = 256 };

static FT_Library library;

static void draw_glyph(FT_Face face, FT_UInt glyph) {
  if (FT_Load_Glyph(face, glyph, FT_LOAD_DEFAULT) != 0) return;
  // Loading has worked out the bitmap's size; a wild outline would take seconds to fill.
  const FT_Bitmap *bitmap = &face->glyph->bitmap;
  if (bitmap->width <= MAX_BITMAP_SIDE && bitmap->rows <= MAX_BITMAP_SIDE)
    FT_Render_Glyph(face->glyph, FT_RENDER_MODE_NORMAL);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) { return FT_Init_FreeType(&library); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FT_Face face;
  if (FT_New_Memory_Face(library, data, (FT_Long)size, 0, &face) != 0) return 0;
  FT_Error unsized =
      FT_IS_SCALABLE(face) ? FT_Set_Pixel_Sizes(face, 0, EM_PIXELS) : FT_Select_Size(face, 0);
  if (!unsized) {
    for (FT_Long glyph = 0; glyph < face->num_glyphs && glyph < MAX_GLYPHS; glyph++)
      draw_glyph(face, (FT_UInt)glyph);
    draw_glyph(face, FT_Get_Char_Index(face, 'A'));
  }
  FT_Done_Face(face);
  return 0;
}
