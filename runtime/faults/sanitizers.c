#include "sanitizers.h"
#include "reporter.h"
#include <unistd.h>

OPTIONAL void __msan_unpoison(const volatile void *address, size_t size);
OPTIONAL void __msan_unpoison_param(size_t count);
OPTIONAL void __msan_scoped_disable_interceptor_checks(void);
OPTIONAL void __msan_scoped_enable_interceptor_checks(void);
OPTIONAL int __lsan_do_recoverable_leak_check(void);
OPTIONAL int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                                       void (*)(const volatile void *));

enum { LEAK_EXIT_STATUS = 23 }; // LeakSanitizer's own

bool fw_has_sanitizer;
static long blocks_kept; // by this execution; threads may race on it, but it is only a hint

static void on_malloc(const volatile void *block, size_t size) {
  (void)block;
  if (size > fw_reporter.malloc_limit_bytes) {
    fw_reporter.malloc_limit_bytes = SIZE_MAX; // the report allocates too
    fw_reporter.end(FW_END_HUGE_ALLOCATION, size, 0);
  }
  blocks_kept++;
}

static void on_free(const volatile void *block) {
  (void)block;
  blocks_kept--;
}

void fw_meet_sanitizers(void) {
  fw_has_sanitizer = __msan_unpoison || __lsan_do_recoverable_leak_check;
  // MSan does not see the runtime's own stores, and would take its buffers for uninitialised.
  if (__msan_unpoison) __msan_scoped_disable_interceptor_checks();
  if (__lsan_do_recoverable_leak_check)
    __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}

void fw_enter_target(const uint8_t *input, size_t size) {
  blocks_kept = 0;
  if (!__msan_unpoison) return;
  __msan_unpoison(input, size);
  __msan_unpoison_param(7); // as many as a custom crossover has
  __msan_scoped_enable_interceptor_checks();
}

bool fw_leave_target(void) {
  if (__msan_unpoison) __msan_scoped_disable_interceptor_checks();
  return blocks_kept > 0;
}

void fw_check_leaks(void) {
  if (!__lsan_do_recoverable_leak_check()) return;
  if (fw_reporter.end) fw_reporter.end(FW_END_LEAK, 0, 0);
  fw_exit(LEAK_EXIT_STATUS);
}
