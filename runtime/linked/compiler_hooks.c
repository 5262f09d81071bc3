// Linked into every executable and library, for objects that call the compiler's own coverage
// hooks. Like probe_calls.c, it is compiled at link time, and does nothing where there is no
// runtime.
#include "../abi/module.h"

#define HIDDEN __attribute__((visibility("hidden")))
#if defined(FW_COMMAND) // an executable also serves libraries that another compiler linked
#define HOOK __attribute__((visibility("default")))
HIDDEN const char __fairwing_command[] = FW_COMMAND, __fairwing_symbolizer[] = FW_SYMBOLIZER;
#else
#define HOOK HIDDEN
#endif

#pragma weak __fairwing_hook_block
#pragma weak __fairwing_hook_compare
#pragma weak __fairwing_hook_switch
#pragma weak __fairwing_hook_region
#pragma weak __fairwing_hook_counters

#define FORWARD(hook, ...)                                                                         \
  if (__fairwing_hook_##hook) __fairwing_hook_##hook(__VA_ARGS__)
#define CALLER (uintptr_t)__builtin_return_address(0)

HOOK void __sanitizer_cov_trace_pc(void) { FORWARD(block, CALLER); }
HOOK void __sanitizer_cov_trace_pc_guard(void) { FORWARD(block, CALLER); }

HOOK void __sanitizer_cov_8bit_counters_init(uint8_t *start, uint8_t *end) {
  FORWARD(counters, start, end, FW_MODULE_COUNTERS);
}

HOOK void __sanitizer_cov_trace_switch(uint64_t value, void *cases) {
  FORWARD(switch, CALLER, value, cases);
}

// The compiler passes a constant first, and the runtime wants it second.
#define COMPARISONS(bytes, type)                                                                   \
  HOOK void __sanitizer_cov_trace_cmp##bytes(type a, type b) {                                     \
    FORWARD(compare, CALLER, a, b, 8 * bytes);                                                     \
  }                                                                                                \
  HOOK void __sanitizer_cov_trace_const_cmp##bytes(type constant, type value) {                    \
    FORWARD(compare, CALLER, value, constant, 8 * bytes | FW_CONSTANT);                            \
  }
COMPARISONS(1, uint8_t)
COMPARISONS(2, uint16_t)
COMPARISONS(4, uint32_t)
COMPARISONS(8, uint64_t)

#define UNUSED_HOOK(name)                                                                          \
  HOOK void name##_unused(void) __asm__("__sanitizer_cov_" #name);                                 \
  void name##_unused(void) {}
UNUSED_HOOK(pcs_init)
UNUSED_HOOK(trace_pc_guard_init)
UNUSED_HOOK(trace_pc_indir)
UNUSED_HOOK(trace_cmpf)
UNUSED_HOOK(trace_cmpd)
UNUSED_HOOK(trace_div4)
UNUSED_HOOK(trace_div8)
UNUSED_HOOK(trace_gep)
HOOK __attribute__((weak)) __thread uintptr_t __sancov_lowest_stack;

extern HIDDEN __attribute__((weak)) uint8_t __start___libfuzzer_extra_counters[];
extern HIDDEN __attribute__((weak)) uint8_t __stop___libfuzzer_extra_counters[];

__attribute__((constructor(101))) static void announce_extra_counters(void) {
  FORWARD(counters, __start___libfuzzer_extra_counters, __stop___libfuzzer_extra_counters,
          FW_MODULE_EXTRA);
}

// No compiler has hooks for libc's comparisons, so the linker's --wrap sends them here.
#if defined(FW_WRAPS)
#define WRAP(result, name, parameters, arguments, ...)                                             \
  result __real_##name parameters;                                                                 \
  HOOK __attribute__((weak)) result __wrap_##name parameters {                                     \
    result answer = __real_##name arguments;                                                       \
    FORWARD(region, CALLER, __VA_ARGS__);                                                          \
    return answer;                                                                                 \
  }
#define SIZED(name, flags)                                                                         \
  WRAP(int, name, (const void *a, const void *b, size_t n), (a, b, n), a, n, b, n, flags)
#define TERMINATED(result, name, flags)                                                            \
  WRAP(result, name, (const char *a, const char *b), (a, b), a, SIZE_MAX, b, SIZE_MAX,             \
       FW_ENDS_AT_NUL | flags)
SIZED(memcmp, 0)
SIZED(bcmp, 0)
SIZED(strncmp, FW_ENDS_AT_NUL)
SIZED(strncasecmp, FW_ENDS_AT_NUL | FW_FOLDS_CASE)
TERMINATED(int, strcmp, 0)
TERMINATED(int, strcasecmp, FW_FOLDS_CASE)
TERMINATED(char *, strstr, FW_SEARCHES)
TERMINATED(char *, strcasestr, FW_SEARCHES | FW_FOLDS_CASE)
WRAP(void *, memmem, (const void *a, size_t m, const void *b, size_t n), (a, m, b, n), a, m, b, n,
     FW_SEARCHES)
#endif

// A library's handler of a fault may exit too. overrides.c has these for the executable.
#if defined(FW_WRAPS_SIGNALS)
#define HAND_ON(result, name, parameters, arguments)                                               \
  result __real_##name parameters;                                                                 \
  __attribute__((weak)) result __fairwing_hook_##name parameters;                                  \
  HIDDEN __attribute__((weak)) result __wrap_##name parameters {                                   \
    return (__fairwing_hook_##name ? __fairwing_hook_##name : __real_##name)arguments;             \
  }
HAND_ON(void *, signal, (int number, void *handler), (number, handler))
HAND_ON(int, sigaction, (int number, const void *wanted, void *before), (number, wanted, before))

__attribute__((weak)) void __fairwing_hook_exit(uintptr_t caller);
void __real__exit(int status);
HIDDEN __attribute__((weak)) void __wrap__exit(int status) {
  FORWARD(exit, CALLER);
  __real__exit(status);
}
#endif
