/* What the source that fairwing/library/dispatcher.py writes needs, beside the library's headers.
 */
#pragma once
#include "../abi/calls.h"
#include <stdlib.h>

#ifdef __cplusplus
#define FW_RESULT auto &&
#define FW_C extern "C"
#else
#define FW_RESULT __auto_type
#define FW_C
#endif

/* An exception is how a call refuses its arguments. */
#ifdef __cpp_exceptions
#define FW_TRY try {
#define FW_CATCH(name)                                                                             \
  }                                                                                                \
  catch (...) {                                                                                    \
    FW_SEE(name, '!', "throws", 6);                                                                \
    return 0;                                                                                      \
  }
#else
#define FW_TRY
#define FW_CATCH(name)
#endif

FW_C __attribute__((weak)) void fairwing_observe_as(const char *, int, const void *, size_t);
#define FW_SEE(name, form, at, size)                                                               \
  if (fairwing_observe_as) fairwing_observe_as(name, form, at, size)

/* Or the optimiser could drop a call whose result is not used. */
#define FW_KEEP(result) __asm__ volatile("" : : "r"(__builtin_addressof(result)) : "memory")

/* Its frame gives way, so that no stack shows the dispatcher. */
#define FW_DEFINE_HARNESS                                                                          \
  FW_C int LLVMFuzzerTestOneInput(const uint8_t *fw_input, size_t fw_size) {                       \
    __attribute__((musttail)) return __fairwing_run_calls(fw_input, fw_size);                      \
  }

static double fw_real(uint64_t bits) {
  double real;
  __builtin_memcpy(&real, &bits, sizeof real);
  return real;
}
