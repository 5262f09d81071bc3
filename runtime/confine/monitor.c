#include "monitor.h"
#include "../abi/confinement.h"
#include "files.h"
#include "leftovers.h"
#include "namespaces.h"
#include "processes.h"
#include "sockets.h"
#include <errno.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// Spelled out, since the headers that build this may be older than the kernel that runs it.
struct notice {
  uint64_t id;
  uint32_t thread, flags;
  struct seccomp_data call;
};
struct reply {
  uint64_t id;
  int64_t result;
  int32_t error;
  uint32_t goes_ahead;
};
struct gift {
  uint64_t id;
  uint32_t flags, descriptor, wanted, wanted_flags;
};
#define RECEIVE _IOWR('!', 0, struct notice)
#define REPLY _IOWR('!', 1, struct reply)
#define GIVE_DESCRIPTOR _IOW('!', 3, struct gift)
#define WAKE_ON_THIS_CORE _IOW('!', 4, uint64_t)

enum { MILLISECONDS_BETWEEN_LOOKS = 100, CALLS_BETWEEN_LOOKS = 256 }; // at the room that is left

static struct verdict judge(const struct notice *notice) {
  const struct call call = {rule_for(notice->call.nr, notice->call.args), (pid_t)notice->thread,
                            notice->call.args};
  if (call.rule->action <= ALTER_OPEN) return judge_file_call(&call);
  return call.rule->action <= SHARE ? judge_socket_call(&call) : judge_process_call(&call);
}

static void send_to_runtime(int32_t message) {
  send(orders.tidying, &message, sizeof message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool answer_next_call(int listener) {
  struct notice notice = {0};
  if (ioctl(listener, RECEIVE, &notice)) return false; // a signal has called the thread away
  const bool had_written = has_written;
  struct verdict verdict = judge(&notice);
  if (has_written && !had_written && orders.tidying) send_to_runtime(FW_HAS_LEFTOVERS);
  if (verdict.descriptor) {
    const struct gift gift = {.id = notice.id, .descriptor = (uint32_t)verdict.descriptor};
    verdict.result = ioctl(listener, GIVE_DESCRIPTOR, &gift);
    verdict.is_answered = true, verdict.error = verdict.result < 0 ? EACCES : 0;
    close(verdict.descriptor);
  }
  const struct reply reply = {notice.id, verdict.error ? 0 : verdict.result, -verdict.error,
                              !verdict.error && !verdict.is_answered};
  return !ioctl(listener, REPLY, &reply);
}

static void tidy_on_request(void) {
  int32_t asker;
  if (recv(orders.tidying, &asker, sizeof asker, MSG_DONTWAIT) != sizeof asker) return;
  tidy();
  has_written = false;
  send_to_runtime(asker);
  if (!orders.monitor) send_to_runtime(FW_HAS_LEFTOVERS); // there is no telling
}

// True once it is over, with the wait status.
static bool take_signal(int signals, pid_t first, int *status) {
  struct signalfd_siginfo taken;
  if (read(signals, &taken, sizeof taken) != sizeof taken) return false;
  if (taken.ssi_signo == SIGTERM || taken.ssi_signo == SIGHUP) return *status = SIGKILL, true;
  for (pid_t ended; (ended = waitpid(-1, status, WNOHANG)) > 0;)
    if (ended == first) return true;
  return false;
}

int monitor(pid_t first, int listener, int signals) {
  if (listener) ioctl(listener, WAKE_ON_THIS_CORE, 1);
  struct pollfd waits[] = {{listener ? listener : -1, POLLIN, 0},
                           {orders.tidying ? orders.tidying : -1, POLLIN, 0},
                           {signals, POLLIN, 0}};
  bool may_fill = !orders.monitor;
  for (unsigned turns = 0;; turns++) {
    const int ready = poll(waits, COUNT_OF(waits), may_fill ? MILLISECONDS_BETWEEN_LOOKS : -1);
    int status;
    if (waits[0].revents & POLLIN) answer_next_call(listener);
    if (waits[0].revents & POLLHUP) waits[0].fd = -1;
    if (waits[1].revents & POLLIN) tidy_on_request();
    if (waits[1].revents & POLLHUP) waits[1].fd = -1;
    if (waits[2].revents && take_signal(signals, first, &status)) return status;
    may_fill |= has_written;
    if ((!ready || turns % CALLS_BETWEEN_LOOKS == 0) &&
        (is_short_of_room() || has_too_many_claims()))
      tell("full", "%s", "");
  }
}
