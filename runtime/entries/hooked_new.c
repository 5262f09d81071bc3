// The same as hooked_calls.c, for C++'s `new` and `new[]`. Only the forms that return null may
// fail.
#include "../faults/injections.h"

#define CALLER (uintptr_t)__builtin_return_address(0)

#define HOOK_NEW(name)                                                                             \
  void *name(size_t size), *name##RKSt9nothrow_t(size_t size, const void *tag);                    \
  EXPORTED void *__fairwing_hooked_##name(size_t size) {                                           \
    if (!fw_injection) return name(size);                                                          \
    void *block = name(size);                                                                      \
    fw_fill_block(block, 0, size, CALLER);                                                         \
    return block;                                                                                  \
  }                                                                                                \
  EXPORTED void *__fairwing_hooked_##name##RKSt9nothrow_t(size_t size, const void *tag) {          \
    if (!fw_injection) return name##RKSt9nothrow_t(size, tag);                                     \
    if (fw_call_must_fail("new", CALLER)) return NULL;                                             \
    void *block = name##RKSt9nothrow_t(size, tag);                                                 \
    fw_fill_block(block, 0, size, CALLER);                                                         \
    return block;                                                                                  \
  }
HOOK_NEW(_Znwm)
HOOK_NEW(_Znam)
