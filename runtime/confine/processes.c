#include "processes.h"
#include "orders.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// The number after the last `label` in a file of /proc; 0 if there is none.
static int number_in(const char *path, const char *label, size_t skipped) {
  char text[1024], *found = NULL;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const ssize_t size = read(file, text, sizeof text - 1);
  close(file);
  text[size < 0 ? 0 : size] = 0;
  for (char *at = text; (at = strstr(at, label)); at++) found = at;
  return found ? atoi(found + strlen(label) + skipped) : 0;
}

static pid_t parent_of(pid_t pid) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  return number_in(path, ") ", 1); // after its name and its state
}

bool is_own_process(pid_t pid) {
  const pid_t monitor = getpid();
  while (pid > 1)
    if ((pid = parent_of(pid)) == monitor) return true;
  return false;
}

pid_t find_own_process(bool (*is_wanted)(pid_t, void *), void *context) {
  DIR *all = opendir("/proc");
  pid_t found = 0;
  for (struct dirent *entry; all && !found && (entry = readdir(all));) {
    const pid_t pid = atoi(entry->d_name);
    if (is_own_process(pid) && is_wanted(pid, context)) found = pid;
  }
  if (all) closedir(all);
  return found;
}

static bool is_in_group(pid_t pid, void *group) { return getpgid(pid) == *(pid_t *)group; }

static struct verdict judge_group(pid_t group) {
  if (group != getpgrp() && find_own_process(is_in_group, &group)) return (struct verdict){0};
  if (kill(-group, 0) && errno == ESRCH) return (struct verdict){.error = ESRCH};
  tell("process", "the process group %d", group);
  return (struct verdict){.error = EPERM};
}

static struct verdict judge_pid(pid_t pid) {
  if (pid <= 0 || is_own_process(pid)) return (struct verdict){0};
  if (getpgid(pid) < 0) return (struct verdict){.error = ESRCH};
  tell("process", "the process %d", pid);
  return (struct verdict){.error = EPERM};
}

static struct verdict refuse_all(void) {
  tell("process", "every process");
  return (struct verdict){.error = EPERM};
}

static pid_t pid_behind(pid_t thread, int descriptor) {
  char path[64], text[64] = "";
  snprintf(path, sizeof path, "/proc/%d/fdinfo/%d", thread, descriptor);
  pid_t pid = number_in(path, "\nPid:", 0);
  snprintf(path, sizeof path, "/proc/%d/fd/%d", thread, descriptor);
  if (!pid && readlink(path, text, sizeof text - 1) > 0) sscanf(text, "/proc/%d", &pid);
  return pid;
}

struct verdict judge_process_call(const struct call *call) {
  const struct rule *rule = call->rule;
  pid_t pid = (pid_t)call->arguments[rule->at];
  int kind = F_OWNER_PID;
  switch (rule->action) {
  case SIGNAL:
    if (pid == -1 || pid == INT_MIN) return refuse_all();
    return pid > 0 ? judge_pid(pid) : judge_group(pid ? -pid : getpgid(call->thread));
  case SIGNAL_OPEN:
    return judge_pid(pid_behind(call->thread, pid));
  case NOTIFY_AT:
    if (!read_memory(call->thread, call->arguments[rule->at] + rule->second, &pid, sizeof pid) ||
        (rule->second && !read_memory(call->thread, call->arguments[rule->at], &kind, sizeof kind)))
      return (struct verdict){.error = EFAULT};
    // fall through
  case NOTIFY:
    if (pid == INT_MIN) return (struct verdict){.error = EINVAL};
    return pid < 0 || (pid && kind == F_OWNER_PGRP) ? judge_group(abs(pid)) : judge_pid(pid);
  case PRIORITISE:
    if ((int)call->arguments[0] == PRIO_USER) return refuse_all();
    if ((int)call->arguments[0] == PRIO_PGRP)
      return judge_group(pid > 0 ? pid : getpgid(call->thread));
    // fall through
  default:
    return judge_pid(pid);
  }
}

static bool kill_process(pid_t pid, void *unused) {
  (void)unused;
  kill(pid, SIGKILL);
  return false;
}

void end_own_processes(void) {
  for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;) {
    if (ended) continue;
    find_own_process(kill_process, NULL);
    waitpid(-1, NULL, __WALL);
  }
}
