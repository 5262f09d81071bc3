// The system calls that can reach outside a process, and where their arguments are.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum action {
  // On files. `at` is the argument with the path, and `second` that of a new name.
  OPEN, // its flags follow the path
  OPEN_HOW,
  CREATE,
  MAKE, // a name that is not there yet
  REMOVE,
  RENAME,
  LINK,
  TRUNCATE,
  ALTER,      // its mode, owner, times or attributes; `second` has any flags
  ALTER_LINK, // the same, of a link itself
  ALTER_OPEN, // the same, of the descriptor in `at`
  // On services. `at` is the argument with the address, or with the message that has it.
  CONNECT,
  SEND_TO,
  SEND,
  SEND_MANY,
  BIND,
  LISTEN,
  SHARE, // System V's and POSIX's queues, semaphores and memory
  // On processes. `at` is the argument with the pid.
  SIGNAL, // or with a group, as kill takes it
  SIGNAL_THREAD,
  SIGNAL_OPEN, // a descriptor stands for it
  NOTIFY,      // it is to get a descriptor's signals
  NOTIFY_AT,   // the same, behind a pointer; `second` is its offset
  CONTROL,
  PRIORITISE, // the first argument says whether it is a process, a group or a user
  // Never.
  FORBIDDEN,
  ABSENT, // callers have another way
};

enum test { ALWAYS, HAS_ANY_OF, IS, IS_NOT_ZERO };

struct rule {
  int number;
  enum action action;
  uint8_t at, second;
  bool has_folder; // true: a descriptor comes before each path
  // The rule holds only if this argument passes the test.
  enum test test;
  uint8_t tested;
  uint32_t value;
};

extern const struct rule rules[];
extern const size_t rule_count;
enum { LAST_KNOWN_CALL = 470 };

// One that a thread of the target waits in.
struct call {
  const struct rule *rule;
  pid_t thread;
  const unsigned long long *arguments;
};

// The monitor's answer. Zero lets the call go ahead.
struct verdict {
  int error;
  bool is_answered; // true: it returns `result`, and does nothing
  long result;
  int descriptor; // not 0: it returns a copy of this one
};

const struct rule *rule_for(int number, const unsigned long long *arguments);
// False if the memory is not there.
bool read_memory(pid_t thread, uint64_t address, void *into, size_t size);
bool read_path(pid_t thread, uint64_t address, char *into);
