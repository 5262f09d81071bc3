#include "sanitizers.h"
#include <unistd.h>

#define WEAK __attribute__((weak, visibility("default")))
WEAK void __msan_unpoison(const volatile void *address, size_t size);
WEAK void __msan_unpoison_param(size_t count);
WEAK void __msan_scoped_disable_interceptor_checks(void);
WEAK void __msan_scoped_enable_interceptor_checks(void);
WEAK int __lsan_do_recoverable_leak_check(void);
WEAK int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                                   void (*)(const volatile void *));

enum { LEAK_EXIT_STATUS = 23 }; // LeakSanitizer's own

bool fw_has_sanitizer;
static long blocks_kept; // by this execution; threads may race on it, but it is only a hint

static void on_malloc(const volatile void *block, size_t size) {
  (void)block, (void)size;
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
  __msan_unpoison_param(2);
  __msan_scoped_enable_interceptor_checks();
}

void fw_leave_target(void) {
  if (__msan_unpoison) __msan_scoped_disable_interceptor_checks();
  // A check takes milliseconds, so it follows only an execution that freed less than it allocated.
  if (blocks_kept <= 0 || fw_shared->progress.leak_checks >= fw_shared->request.leak_checks) return;
  fw_shared->progress.leak_checks++;
  if (__lsan_do_recoverable_leak_check()) _exit(LEAK_EXIT_STATUS);
}
