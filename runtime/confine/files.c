#include "files.h"
#include "leftovers.h"
#include "namespaces.h"
#include "processes.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool has_written;
static struct words own_services; // in writable places, where the user's may be too

static bool is_real(const char *path) {
  return !faccessat(real_root, path[1] ? path + 1 : ".", F_OK, AT_SYMLINK_NOFOLLOW);
}

// Nobody would miss a new file in a temporary folder.
static bool is_worth_telling(const char *path) {
  for (size_t i = 0; i < orders.temporary.count; i++)
    if (inside(orders.temporary.items[i], path) &&
        (!inside(orders.project, path) || inside(orders.project, orders.temporary.items[i])))
      return strcmp(orders.temporary.items[i], path) && is_real(path);
  return true;
}

// An overlay cannot copy what belongs to an id that the namespace lacks, nor anything inside it.
static bool can_be_copied(const struct place *view, const char *path) {
  if (!geteuid()) return true;
  char each[PATH_MAX];
  struct stat status;
  for (strcpy(each, path); strcmp(each, view->path); *strrchr(each, '/') = 0)
    if (!lstat(each, &status) && (status.st_uid != geteuid() || status.st_gid != getegid()))
      return false;
  return true;
}

static int refuse(const char *path, int error) {
  tell("refused", "%s", path);
  return error;
}

static int judge_change(const struct file *file, bool may_be_new) {
  const char *path = file->path, *of_process = inside("/proc", path);
  if (!*path || (of_process && is_own_process(atoi(of_process)))) return 0;
  const struct place *place = place_of(path);
  if (place->zone == WRITABLE) return 0;
  if (place->zone == FOREIGN || (place->zone == SHARED && !claim(place, path, may_be_new)) ||
      (place->zone == ABSORBED && !can_be_copied(place, path)))
    return refuse(path, EACCES);
  if (place->zone == ABSORBED && is_worth_telling(path)) tell("absorbed", "%s", path);
  has_written = true;
  return 0;
}

int judge_new_service(const struct file *file) {
  if (place_of(file->path)->zone == WRITABLE && !has_word(&own_services, file->path))
    add_word(&own_services, file->path);
  return judge_change(file, true);
}

bool may_reach(const struct file *file) {
  const struct place *place = place_of(file->path);
  if (orders.network && place->zone == ABSORBED) expose_from_below(place, file->path);
  if (orders.network || place->zone == PRIVATE || has_word(&own_services, file->path)) return true;
  if (place->zone == WRITABLE) return !strcmp(place->path, file->path); // it was named itself
  if (place->zone == SHARED) return claim(place, file->path, false);
  return place->zone == ABSORBED &&
         !faccessat(place->folder, inside(place->path, file->path), F_OK, AT_SYMLINK_NOFOLLOW);
}

static int find(const struct call *call, uint8_t at, bool follows, struct file *file) {
  char path[PATH_MAX] = "";
  const int folder = call->rule->has_folder ? (int)call->arguments[at - 1] : AT_FDCWD;
  const bool may_be_empty = folder != AT_FDCWD && (call->rule->action == ALTER ||
                                                   (call->rule->action == LINK && at == 1));
  if ((call->arguments[at] || !may_be_empty) && !read_path(call->thread, call->arguments[at], path))
    return errno == EFAULT || errno == EPERM ? errno : ENAMETOOLONG;
  return *path || may_be_empty ? resolve(call->thread, folder, path, follows, file) : ENOENT;
}

static bool is_own_output(const struct file *file) {
  struct stat output;
  for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    if (file->is_a_descriptor && !fstat(descriptor, &output) &&
        output.st_dev == file->status.st_dev && output.st_ino == file->status.st_ino)
      return true;
  return false;
}

// The monitor opens it, where it really is. Negative if it is not one of those that are kept.
static int open_if_kept(const struct file *file, int flags) {
  const size_t size = strlen(file->path);
  for (size_t i = 0; i < orders.kept.count; i++) {
    const size_t ending = strlen(orders.kept.items[i]);
    if (size > ending && !strcmp(file->path + size - ending, orders.kept.items[i]))
      return openat(real_root, file->path + 1, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
  }
  return -1;
}

static struct verdict judge_open(const struct call *call, int flags) {
  if (!(flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) || flags & O_PATH)
    return (struct verdict){0};
  const bool must_be_new = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
  struct file file;
  int error = find(call, call->rule->at, !must_be_new && !(flags & O_NOFOLLOW), &file);
  if (error) return (struct verdict){.error = error};
  const int kept = open_if_kept(&file, flags);
  if (kept >= 0) return (struct verdict){.descriptor = kept};
  if (!file.exists) error = flags & O_CREAT ? judge_change(&file, true) : ENOENT;
  if (!file.exists || !*file.path || is_own_output(&file)) return (struct verdict){.error = error};
  const bool has_no_name = (flags & O_TMPFILE) == O_TMPFILE;
  if (must_be_new)
    error = EEXIST;
  else if (S_ISDIR(file.status.st_mode) && !has_no_name)
    error = EISDIR;
  else if (!S_ISFIFO(file.status.st_mode))
    error = judge_change(&file, has_no_name);
  else if (!may_reach(&file))
    tell("unreached", "%s", file.path), error = ENXIO;
  return (struct verdict){.error = error};
}

// Each view is a file system of its own, in which a real folder cannot be moved.
static bool is_beyond_a_view(const struct file *from, const struct file *to) {
  const struct place *source = place_of(from->path), *destination = place_of(to->path);
  if (!orders.namespaces || !*from->path) return false;
  if (source->zone != ABSORBED && destination->zone != ABSORBED) return false;
  return source != destination || (S_ISDIR(from->status.st_mode) && is_real(from->path));
}

static int judge_move(const struct call *call) {
  const struct rule *rule = call->rule;
  const bool follows =
      rule->action == LINK && rule->has_folder && call->arguments[4] & AT_SYMLINK_FOLLOW;
  struct file from, to;
  int error;
  if ((error = find(call, rule->at, follows, &from))) return error;
  if (!from.exists) return ENOENT;
  if ((error = find(call, rule->second, false, &to))) return error;
  if (rule->action == LINK && to.exists) return EEXIST;
  if ((error = judge_change(&from, false)) || (error = judge_change(&to, true))) return error;
  if (is_beyond_a_view(&from, &to)) tell("unmoved", "%s", from.path);
  return 0;
}

static bool makes_fifo(const struct call *call) {
#ifdef SYS_mknod
  if (call->rule->number == SYS_mknod) return true;
#endif
  return call->rule->number == SYS_mknodat;
}

static int judge_one_path(const struct call *call) {
  const struct rule *rule = call->rule;
  const enum action action = rule->action;
  const bool follows =
      action == TRUNCATE ||
      (action == ALTER && !(rule->second && call->arguments[rule->second] & AT_SYMLINK_NOFOLLOW));
  struct file file;
  const int error = action == ALTER_OPEN
                        ? resolve(call->thread, (int)call->arguments[rule->at], "", false, &file)
                        : find(call, rule->at, follows, &file);
  if (error) return error;
  if (file.exists == (action == MAKE)) return file.exists ? EEXIST : ENOENT;
  // A harmless device may be written, but it is not the target's to remove or alter.
  if (file.exists && *file.path && S_ISCHR(file.status.st_mode)) return refuse(file.path, EPERM);
  return makes_fifo(call) ? judge_new_service(&file) : judge_change(&file, action == MAKE);
}

struct verdict judge_file_call(const struct call *call) {
  const unsigned long long after_path = call->arguments[call->rule->at + 1];
  uint64_t flags;
  switch (call->rule->action) {
  case OPEN:
    return judge_open(call, (int)after_path);
  case CREATE:
    return judge_open(call, O_WRONLY | O_CREAT | O_TRUNC);
  case OPEN_HOW:
    if (!read_memory(call->thread, after_path, &flags, sizeof flags))
      return (struct verdict){.error = EFAULT};
    return judge_open(call, (int)flags);
  case RENAME:
  case LINK:
    return (struct verdict){.error = judge_move(call)};
  default:
    return (struct verdict){.error = judge_one_path(call)};
  }
}
