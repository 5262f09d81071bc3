// Shows blocks.c the heap where no sanitizer does. It is alone in its archive member, so the linker
// takes it only if nothing has defined malloc before.
#include "blocks.h"
#include <stdlib.h>

#ifdef __GLIBC__
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

enum { WIPED_BYTES = 1 << 12 };

static void *noted(void *block, size_t size) {
  fw_note_allocation(block, size);
  return block;
}

OPTIONAL void *malloc(size_t size) { return noted(__libc_malloc(size), size); }

OPTIONAL void *calloc(size_t count, size_t size) {
  return noted(__libc_calloc(count, size), count * size);
}

OPTIONAL void *realloc(void *old, size_t size) {
  void *block = __libc_realloc(old, size);
  if (block || !size) fw_note_release(old);
  return noted(block, size);
}

// Pointers that are left in it would seem to belong to the next block there.
OPTIONAL void free(void *block) {
  const size_t size = fw_note_release(block);
  if (size) memset(block, 0, MIN(size, WIPED_BYTES));
  __libc_free(block);
}
#endif
