#include "landlock.h"
#include "places.h"
#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

// Spelled out, since the headers that build this may be older than the kernel that runs it.
enum { CREATE_RULESET = 444, ADD_RULE, RESTRICT_SELF };
enum { ASK_FOR_ABI = 1, RULE_FOR_PATH = 1 };
enum { WRITE = 1 << 1, REMOVE_AND_MAKE = 0x1ff0, MOVE = 1 << 13, TRUNCATE = 1 << 14 };
enum { OWN_ABSTRACT_SOCKETS = 1, OWN_SIGNALS = 2 };

int landlock_abi(void) {
  const long abi = syscall(CREATE_RULESET, NULL, 0, ASK_FOR_ABI);
  return abi > 0 ? (int)abi : 0;
}

// What has no name, such as a pipe, can have no rule and needs none.
static void allow(int ruleset, uint64_t rights, int descriptor) {
  struct stat status;
  if (fstat(descriptor, &status)) return;
  struct __attribute__((packed)) {
    uint64_t rights;
    int32_t descriptor;
  } rule = {S_ISDIR(status.st_mode) ? rights : rights & (WRITE | TRUNCATE), descriptor};
  syscall(ADD_RULE, ruleset, RULE_FOR_PATH, &rule, 0);
}

static void allow_path(int ruleset, uint64_t rights, const char *path) {
  const int descriptor = open(path, O_PATH | O_CLOEXEC);
  if (descriptor < 0) return;
  allow(ruleset, rights, descriptor);
  close(descriptor);
}

void apply_landlock(void) {
  const int abi = orders.landlock;
  const uint64_t rights = WRITE | REMOVE_AND_MAKE | (abi > 1 ? MOVE : 0) | (abi > 2 ? TRUNCATE : 0);
  const uint64_t scopes = OWN_SIGNALS | (orders.network ? 0 : OWN_ABSTRACT_SOCKETS);
  const uint64_t handled[] = {rights, 0, abi > 5 ? scopes : 0};
  const int ruleset = (int)syscall(CREATE_RULESET, handled, sizeof handled, 0);
  if (ruleset < 0) give_up("starting Landlock");
  for (size_t i = 0; i < place_count; i++) allow_path(ruleset, rights, places[i].path);
  if (orders.monitor) allow_path(ruleset, rights, "/proc"); // it knows whose files those are
  allow(ruleset, rights, STDOUT_FILENO), allow(ruleset, rights, STDERR_FILENO);
  if (syscall(RESTRICT_SELF, ruleset, 0)) give_up("applying Landlock");
  close(ruleset);
}
