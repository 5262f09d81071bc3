// What code that was compiled with -DFAIRWING_HOOKS calls in place of libc's functions.
// fairwing/compiler/probes/hooks.py has the same list.
#include "../faults/injections.h"
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#define CALLER (uintptr_t)__builtin_return_address(0)

EXPORTED uint8_t fw_variable_fills[FW_VARIABLE_SLOTS];

// For an array, which is left alone in a usual run.
EXPORTED void __fairwing_fill_variable(void *variable, uint64_t size, uint64_t slot) {
  if (fw_injection && fw_injection->is_filled) memset(variable, fw_variable_fills[slot], size);
}

static void *filled(void *block, size_t start, size_t size, uintptr_t caller) {
  fw_fill_block(block, start, size, caller);
  return block;
}

static size_t size_of(void *block) {
  return block && fw_injection->is_filled ? malloc_usable_size(block) : 0;
}

// As after a real failure, so that ferror tells of it.
static void mark_error(FILE *file) {
#ifdef __GLIBC__
  file->_flags |= _IO_ERR_SEEN;
#else
  void __fseterr(FILE *);
  __fseterr(file);
#endif
}

// In a usual run, a hook is one jump and leaves no frame.
#define HOOK(result, name, parameters, arguments, failure, ...)                                    \
  EXPORTED result __fairwing_hooked_##name parameters {                                            \
    if (!fw_injection) return name arguments;                                                      \
    if (fw_call_must_fail(#name, CALLER)) return failure;                                          \
    __VA_ARGS__;                                                                                   \
    return name arguments;                                                                         \
  }
#define NO_MEMORY (errno = ENOMEM, NULL)
#define NO_INPUT(result) (errno = EIO, result)
#define NO_ROOM(result) (errno = ENOSPC, result)

// clang-format off
HOOK(void *, malloc, (size_t size), (size), NO_MEMORY,
     return filled(malloc(size), 0, size, CALLER))
HOOK(void *, aligned_alloc, (size_t step, size_t size), (step, size), NO_MEMORY,
     return filled(aligned_alloc(step, size), 0, size, CALLER))
HOOK(int, posix_memalign, (void **block, size_t step, size_t size), (block, step, size), ENOMEM,
     const int error = posix_memalign(block, step, size);
     if (!error) filled(*block, 0, size, CALLER);
     return error)
HOOK(void *, realloc, (void *block, size_t size), (block, size), NO_MEMORY,
     const size_t old_size = size_of(block);
     return filled(realloc(block, size), old_size, size, CALLER))
HOOK(void *, reallocarray, (void *block, size_t count, size_t size), (block, count, size), NO_MEMORY,
     const size_t old_size = size_of(block);
     return filled(reallocarray(block, count, size), old_size, count * size, CALLER))
HOOK(void *, calloc, (size_t count, size_t size), (count, size), NO_MEMORY)
HOOK(char *, strdup, (const char *text), (text), NO_MEMORY)
HOOK(char *, strndup, (const char *text, size_t most), (text, most), NO_MEMORY)

HOOK(ssize_t, read, (int file, void *to, size_t size), (file, to, size), NO_INPUT(-1))
HOOK(ssize_t, pread, (int file, void *to, size_t size, off_t at), (file, to, size, at), NO_INPUT(-1))
HOOK(ssize_t, recv, (int file, void *to, size_t size, int flags), (file, to, size, flags), NO_INPUT(-1))
HOOK(size_t, fread, (void *to, size_t size, size_t count, FILE *file), (to, size, count, file),
     (mark_error(file), NO_INPUT(0)))
HOOK(char *, fgets, (char *to, int size, FILE *file), (to, size, file),
     (mark_error(file), NO_INPUT(NULL)))

HOOK(ssize_t, write, (int file, const void *from, size_t size), (file, from, size), NO_ROOM(-1))
HOOK(ssize_t, pwrite, (int file, const void *from, size_t size, off_t at), (file, from, size, at),
     NO_ROOM(-1))
HOOK(ssize_t, send, (int file, const void *from, size_t size, int flags), (file, from, size, flags),
     NO_INPUT(-1))
HOOK(size_t, fwrite, (const void *from, size_t size, size_t count, FILE *file),
     (from, size, count, file), (mark_error(file), NO_ROOM(0)))
