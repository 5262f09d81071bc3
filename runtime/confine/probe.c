#include "probe.h"
#include "calls.h"
#include "filter.h"
#include "landlock.h"
#include "monitor.h"
#include "namespaces.h"
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool can_absorb(void) {
  enter_namespaces();
  return place_count > 0;
}

static bool can_use_landlock(void) {
  if ((orders.landlock = landlock_abi())) apply_landlock();
  return orders.landlock;
}

static bool can_filter(void) { return install_filter() >= 0; }

// The monitor has to read the path, and then to let another call go ahead.
static bool can_monitor(void) {
  enum { MOST_MILLISECONDS = 10000 };
  volatile int *listener =
      mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  orders.monitor = true;
  const pid_t child = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
  if (!child) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    *listener = install_filter();
    _exit(*listener < 0 || !mkdir("/", 0) || errno != EEXIST || kill(getpid(), SIGCONT));
  }
  int status = 0;
  while (child > 0 && !*listener && !waitpid(child, &status, WNOHANG)) sched_yield();
  for (int calls = 0; calls < 2; calls++)
    if (*listener <= 0 || poll(&(struct pollfd){*listener, POLLIN, 0}, 1, MOST_MILLISECONDS) != 1 ||
        !answer_next_call(*listener))
      return false;
  return waitpid(child, &status, 0) == child && !status;
}

void probe_layers(void) {
  static const struct {
    const char *name;
    bool (*works)(void);
  } layers[] = {{"namespaces", can_absorb},
                {"landlock", can_use_landlock},
                {"filter", can_filter},
                {"monitor", can_monitor}};
  for (size_t i = 0; i < COUNT_OF(layers); i++) {
    if (fork()) continue;
    if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && layers[i].works())
      tell(layers[i].name, "%d", orders.landlock ? orders.landlock : 1);
    _exit(0);
  }
  while (wait(NULL) > 0) {
  }
}
