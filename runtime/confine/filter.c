#include "filter.h"
#include "../abi/confinement.h"
#include "calls.h"
#include "orders.h"
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

enum { ASK_MONITOR = 0x7fc00000, ALLOW = SECCOMP_RET_ALLOW, FAIL = SECCOMP_RET_ERRNO };
// Without the first, older kernels slow the target down to guard it against speculation.
enum { KEEP_SPECULATION = 4, WITH_LISTENER = 8, WAIT_KILLABLY = 32 };

static struct sock_filter program[1024];
static unsigned short length;

static void add(uint16_t code, uint32_t value, uint8_t if_so, uint8_t if_not) {
  program[length++] = (struct sock_filter){code, if_so, if_not, value};
}

static void load(size_t offset) { add(BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset, 0, 0); }
static void load_number(void) { load(offsetof(struct seccomp_data, nr)); }
static void answer(uint32_t value) { add(BPF_RET, value, 0, 0); }

// With no monitor to ask, a call is refused unless another layer judges it.
static bool is_left_to_the_kernel(enum action action) {
  if (action <= TRUNCATE) return true;
  if (action <= ALTER_OPEN) return orders.namespaces;
  if (action == BIND || action == LISTEN) return true;
  if (action <= SHARE) return orders.namespaces || orders.network;
  // A process has to be able to abort, and a leak check to trace it.
  return action == SIGNAL_THREAD || action == CONTROL || orders.landlock > 5;
}

static uint32_t answer_for(enum action action) {
  if (action == FORBIDDEN) return FAIL | EPERM;
  if (action == ABSENT) return FAIL | ENOSYS;
  if (action == SHARE && (orders.namespaces || orders.network)) return ALLOW;
  if (orders.monitor) return ASK_MONITOR;
  return is_left_to_the_kernel(action) ? ALLOW : FAIL | EPERM;
}

static void add_rule(const struct rule *rule) {
  add(BPF_JMP | BPF_JEQ, (uint32_t)rule->number, 0, rule->test == ALWAYS ? 1 : 4);
  if (rule->test != ALWAYS) {
    load(offsetof(struct seccomp_data, args) + 8 * rule->tested);
    const bool is_inverted = rule->test == IS_NOT_ZERO;
    add(BPF_JMP | (rule->test == HAS_ANY_OF ? BPF_JSET : BPF_JEQ), rule->value, is_inverted,
        !is_inverted);
  }
  answer(answer_for(rule->action));
  if (rule->test != ALWAYS) load_number();
}

int install_filter(void) {
  load(offsetof(struct seccomp_data, arch));
  add(BPF_JMP | BPF_JEQ, OWN_ARCHITECTURE, 0, 2);
  load_number();
  add(BPF_JMP | BPF_JGT, LAST_KNOWN_CALL, 0, 1);
  answer(FAIL | ENOSYS);

  add(BPF_JMP | BPF_JEQ, SYS_openat, 1, 0);
  add(BPF_JMP | BPF_JEQ, SYS_tgkill, 0, 4);
  load(offsetof(struct seccomp_data, args[2]) + 4);
  add(BPF_JMP | BPF_JEQ, FW_OWN_CALL_MARK, 0, 1);
  answer(ALLOW);
  load_number();

  for (size_t i = 0; i < rule_count; i++) add_rule(&rules[i]);
  answer(ALLOW);

  const struct sock_fprog whole = {length, program};
  const int flags = KEEP_SPECULATION | (orders.monitor ? WITH_LISTENER : 0);
  const long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLY, &whole);
  return (int)(result < 0 ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &whole) : result);
}
