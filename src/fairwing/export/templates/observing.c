/* Written by `fairwing export`. Compares what the harness observes with the file FUZZ_EXPECTED,
   which has a form, a size of four bytes, and that many bytes, for each piece of the result. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fairwing_observe(const void *bytes, size_t size);
void fairwing_observe_as(const char *label, int form, const void *bytes, size_t size);

static FILE *expected;

static void fail(const char *label) {
  fprintf(stderr, "the result differs: %s\n", label);
  _Exit(1);
}

static int next_byte(void) {
  const char *path = getenv("FUZZ_EXPECTED");
  if (!expected && !(path && (expected = fopen(path, "rb")))) fail("FUZZ_EXPECTED names no file");
  return getc(expected);
}

void fairwing_observe_as(const char *label, int form, const void *bytes, size_t size) {
  const unsigned char *text = (const unsigned char *)bytes;
  size_t at;
  if (form == 't' && !text) form = 'p', text = (const unsigned char *)"NULL", size = 4;
  if (form == 't') form = 's', size = strlen((const char *)text);
  while (form == 'z' && size && !text[size - 1]) size--;
  if (next_byte() != (form == 'z' ? 's' : form)) fail(label);
  for (at = 0; at < 4; at++)
    if (next_byte() != (int)(size >> 8 * at & 255)) fail(label);
  for (at = 0; at < size; at++)
    if (next_byte() != text[at]) fail(label);
}

void fairwing_observe(const void *bytes, size_t size) {
  fairwing_observe_as("in what is observed", 's', bytes, size);
}

__attribute__((destructor)) static void check_end(void) {
  if (next_byte() != EOF) fail("it ends too soon");
}
