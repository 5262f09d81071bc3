// Demangles the input as an Itanium C++ symbol.

#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "demangle.h"

// Back-references let a short symbol print for hours. The callback interface allocates
// nothing, so jumping out of it is safe.
enum { MAX_OUTPUT_BYTES = 65536 };

static jmp_buf too_long;
static size_t printed;

static void count_output(const char *text, size_t size, void *unused) {
  printed += size;
  if (printed > MAX_OUTPUT_BYTES) longjmp(too_long, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *symbol = malloc(size + 1);
  memcpy(symbol, data, size);
  symbol[size] = '\0';
  printed = 0;
  if (setjmp(too_long) == 0)
    cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_TYPES, count_output, NULL);
  free(symbol);
  return 0;
}
