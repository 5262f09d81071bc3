// Linked into each executable ahead of everything else. Of two weak definitions the linker takes
// the first, so these replace a sanitizer's, and give way to any of the user's own.
#include "../faults/faults.h"
#include <unistd.h>

// Not strstr, which the sanitizer would intercept in the middle of its own report.
static bool holds(const char *text, const char *part) {
  for (; *text; text++) {
    size_t length = 0;
    while (part[length] && text[length] == part[length]) length++;
    if (!part[length]) return true;
  }
  return false;
}

// Every sanitizer passes what it prints through here, whether it then halts or goes on.
OPTIONAL void __sanitizer_on_print(const char *text) {
  if (holds(text, "runtime error: ") ||
      (holds(text, "Sanitizer: ") && (holds(text, "ERROR: ") || holds(text, "WARNING: "))))
    fw_note_report();
}

// These two run no exit handlers. The linker's --wrap sends them here.
#define WRAP_EXIT(name)                                                                            \
  _Noreturn void __real_##name(int status);                                                        \
  __attribute__((weak)) _Noreturn void __wrap_##name(int status) {                                 \
    fw_note_exit((uintptr_t)__builtin_return_address(0));                                          \
    __real_##name(status);                                                                         \
  }
WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)

__attribute__((weak)) int __wrap_sigaction(int number, const struct sigaction *wanted,
                                           struct sigaction *before) {
  return fw_set_action(number, wanted, before);
}

// What libc's own sets up is read back, so that its flags need not be known.
#define WRAP_SIGNAL(name)                                                                          \
  sighandler_t __real_##name(int, sighandler_t);                                                   \
  __attribute__((weak)) sighandler_t __wrap_##name(int number, sighandler_t handler) {             \
    struct sigaction before, now;                                                                  \
    if (fw_set_action(number, NULL, &before) || __real_##name(number, handler) == SIG_ERR)         \
      return SIG_ERR;                                                                              \
    if (!fw_set_action(number, NULL, &now)) fw_set_action(number, &now, NULL);                     \
    return before.sa_handler;                                                                      \
  }
WRAP_SIGNAL(signal)
#ifdef __GLIBC__
WRAP_SIGNAL(__sysv_signal) // which is `signal` in strict C
#endif

// For the same wrappers in libraries; see compiler_hooks.c.
EXPORTED void __fairwing_hook_exit(uintptr_t caller) { fw_note_exit(caller); }
EXPORTED int __fairwing_hook_sigaction(int number, const struct sigaction *wanted,
                                       struct sigaction *before) {
  return fw_set_action(number, wanted, before);
}
EXPORTED sighandler_t __fairwing_hook_signal(int number, sighandler_t handler) {
  return __wrap_signal(number, handler);
}

// C++'s handler for an uncaught exception may not return, so whatever it does is a failure.
typedef void (*terminate_handler)(void);
OPTIONAL terminate_handler __real__ZSt13set_terminatePFvvE(terminate_handler);
static terminate_handler targets_terminate;

static void on_terminate(void) {
  fw_note_terminating();
  targets_terminate();
}

__attribute__((weak)) terminate_handler __wrap__ZSt13set_terminatePFvvE(terminate_handler wanted) {
  const terminate_handler targets = targets_terminate;
  const bool is_targets = wanted && wanted != on_terminate;
  if (is_targets) targets_terminate = wanted;
  if (!__real__ZSt13set_terminatePFvvE) return targets;
  const terminate_handler before = __real__ZSt13set_terminatePFvvE(wanted ? on_terminate : NULL);
  return before == on_terminate ? targets : before;
}

const char __fairwing_overrides = 0; // asked for with -u
