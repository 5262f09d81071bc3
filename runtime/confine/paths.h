// Works out which file a path means to a thread of the target.
#pragma once
#include "orders.h"
#include <sys/stat.h>
#include <sys/types.h>

struct file {
  char path[PATH_MAX]; // with no links or dots; empty: it has no name, like a pipe
  bool exists;
  bool is_a_descriptor; // it was named through /proc/PID/fd, or /dev/stdout
  struct stat status;   // if it exists
};

// An empty `path` means `folder` itself, a descriptor or AT_FDCWD. Returns 0, or the kernel's
// error.
int resolve(pid_t thread, int folder, const char *path, bool follows, struct file *file);
