// fairwing-confine ORDERS:PARENT [COMMAND...] runs the command confined, and ends as it does, or
// when PARENT does. ORDERS is a descriptor. With no command it says which layers work.
#include "filter.h"
#include "landlock.h"
#include "leftovers.h"
#include "monitor.h"
#include "namespaces.h"
#include "probe.h"
#include "processes.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void add_real_place(const char *path, enum zone zone) {
  // A read-only mount does not keep a device from being written.
  struct stat status;
  const bool is_device = !stat(path, &status) && S_ISCHR(status.st_mode);
  if (orders.namespaces && !is_device && !expose(path, zone == WRITABLE)) give_up(path);
  add_place(path, zone)->folder =
      zone == WRITABLE ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void lay_out_places(void) {
  char *current = getcwd(NULL, 0);
  if (orders.namespaces) enter_namespaces();
  // Only the monitor can tell the target's files there from the user's.
  for (size_t i = 0; orders.monitor && i < orders.temporary.count; i++)
    if (place_of(orders.temporary.items[i])->zone != ABSORBED)
      add_real_place(orders.temporary.items[i], SHARED);
  for (size_t i = 0; i < orders.writable.count; i++)
    add_real_place(orders.writable.items[i], WRITABLE);
  if (orders.input) add_real_place(orders.input, PRIVATE);
  const bool is_absorbed = place_of(orders.scratch)->zone == ABSORBED;
  if (mkdirat(is_absorbed ? AT_FDCWD : real_root, orders.scratch + !is_absorbed, 0700))
    give_up(orders.scratch);
  if (!is_absorbed) add_real_place(orders.scratch, PRIVATE);
  // A process keeps the folder that it is in, whatever has been mounted over it since.
  // One that cannot be entered by its name stays as it is, and read-only.
  if (orders.namespaces && current && chdir(current) && errno != EACCES) give_up(current);
  free(current);
}

// Root keeps what lets it read and write files, and loses what would let it change the machine.
static void drop_capabilities(void) {
  const uint32_t kept = 1 << CAP_CHOWN | 1 << CAP_DAC_OVERRIDE | 1 << CAP_DAC_READ_SEARCH |
                        1 << CAP_FOWNER | 1 << CAP_FSETID | 1 << CAP_SETUID | 1 << CAP_SETGID |
                        1 << CAP_NET_BIND_SERVICE;
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2] = {0};
  syscall(SYS_capget, &header, sets);
  sets[0].effective &= kept, sets[0].permitted &= kept, sets[0].inheritable &= kept;
  memset(&sets[1], 0, sizeof sets[1]);
  if (syscall(SYS_capset, &header, sets) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    give_up("dropping privileges");
}

// A worker checks that its parent is the one that this variable ends with.
static void name_parent(void) {
  for (char **variable = orders.environment.items; variable && *variable; variable++)
    if (!strncmp(*variable, "FAIRWING_WORKER=", 16) &&
        asprintf(variable, "%.*s %d", (int)strcspn(*variable, " "), *variable, getppid()) < 0)
      abort();
}

static _Noreturn void become_target(char **command, const sigset_t *blocked, int *listener) {
  if (!orders.has_terminal) setpgid(0, 0);
  name_parent();
  drop_capabilities();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (orders.landlock) apply_landlock();
  if (orders.filter && (*listener = install_filter()) < 0) give_up("installing the filter");
  sigprocmask(SIG_SETMASK, blocked, NULL);
  tell("pid", "%d", getpid());
  execvpe(command[0], command, orders.environment.items);
  tell("unstarted", "%s", strerror(errno));
  _exit(127);
}

static _Noreturn void end_like(int status) {
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  sigset_t none;
  sigemptyset(&none);
  prctl(PR_SET_DUMPABLE, 0);
  signal(WTERMSIG(status), SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, NULL);
  raise(WTERMSIG(status));
  _exit(128 + WTERMSIG(status));
}

int main(int argc, char **argv) {
  if (argc < 2) return fputs("this is a part of Fairwing, which starts it itself\n", stderr), 2;
  sigset_t taken, blocked;
  sigemptyset(&taken);
  const int numbers[] = {SIGCHLD, SIGTERM, SIGHUP, SIGINT, SIGQUIT};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) sigaddset(&taken, numbers[i]);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &taken, &blocked);
  int descriptor = -1;
  pid_t campaign = 0; // it may have died already, so getppid() cannot say
  sscanf(argv[1], "%d:%d", &descriptor, &campaign);
  read_orders(descriptor);
  if (argc == 2) return probe_layers(), 0;

  real_root = open("/", O_PATH | O_CLOEXEC);
  lay_out_places();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM); // only now, as new namespaces would clear it
  if (getppid() != campaign) raise(SIGTERM);
  int *listener =
      mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  // The child shares our descriptors until it execs, which is how the filter's gets here.
  const pid_t first = (pid_t)syscall(SYS_clone, CLONE_FILES | CLONE_VFORK | SIGCHLD, 0, 0, 0, 0);
  if (first < 0) give_up("starting a process");
  if (!first) become_target(argv + 2, &blocked, listener);

  const int status = monitor(first, *listener, signalfd(-1, &taken, SFD_CLOEXEC));
  if (!orders.has_terminal && !kill(-first, SIGKILL))
    while (waitpid(-first, NULL, 0) > 0) {
    }
  end_own_processes();
  remove_everything();
  end_like(status);
}
