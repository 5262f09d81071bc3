#include "paths.h"
#include "places.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

// The kernel would take /proc/self for the monitor.
static int read_link(pid_t thread, const char *path, char *text) {
  if (!strcmp(path, "/proc/self") || !strcmp(path, "/proc/thread-self"))
    return sprintf(text, "%d", thread), 0;
  const ssize_t size = readlink(path, text, PATH_MAX - 1);
  if (size < 0) return errno;
  return text[size] = 0, 0;
}

static bool leads_to_no_name(const char *link, const char *text) {
  static const char deleted[] = " (deleted)";
  const size_t size = strlen(text), ending = sizeof deleted - 1;
  if (!inside("/proc", link)) return false;
  return text[0] == '/' ? size > ending && !strcmp(text + size - ending, deleted)
                        : strchr(text, ':') != NULL;
}

static void drop_last_name(char *path) {
  char *slash = strrchr(path, '/');
  if (slash) *slash = 0;
}

// `file->path` grows a name at a time, and is empty for the root until the end.
static int walk(pid_t thread, char *rest, size_t room, bool follows, struct file *file) {
  char *path = file->path, *at = rest, text[PATH_MAX];
  for (int links = 0; *(at += strspn(at, "/"));) {
    const size_t size = strcspn(at, "/"), end = strlen(path);
    const char *name = at;
    at += size;
    if (size <= 2 && !strncmp(name, "..", size)) {
      if (size == 2) drop_last_name(path);
      continue;
    }
    if (end + size + 2 > PATH_MAX) return ENAMETOOLONG;
    sprintf(path + end, "/%.*s", (int)size, name);
    const bool is_last = !at[strspn(at, "/")];
    if (lstat(path, &file->status)) return is_last && errno == ENOENT ? 0 : errno;
    if (!S_ISLNK(file->status.st_mode) || (!*at && !follows)) {
      if (is_last) return file->exists = true, 0;
      continue;
    }
    const int error = ++links > MOST_LINKS ? ELOOP : read_link(thread, path, text);
    if (error) return error;
    file->is_a_descriptor = is_last && inside("/proc", path);
    if (leads_to_no_name(path, text)) return *path = 0, file->exists = true, is_last ? 0 : ENOENT;
    const size_t added = strlen(text), left = strlen(at) + 1;
    if (added + left > room) return ENAMETOOLONG;
    memmove(rest + added, at, left);
    at = memcpy(rest, text, added);
    path[text[0] == '/' ? 0 : end] = 0;
  }
  if (!*path) strcpy(path, "/");
  file->exists = !lstat(path, &file->status);
  return 0;
}

int resolve(pid_t thread, int folder, const char *path, bool follows, struct file *file) {
  char rest[2 * PATH_MAX];
  file->path[0] = 0, file->exists = file->is_a_descriptor = false;
  if (path[0] != '/') {
    snprintf(rest, sizeof rest, folder == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", thread,
             folder);
    const int error = read_link(thread, rest, file->path);
    if (error) return error == ENOENT ? EBADF : error;
    if (leads_to_no_name(rest, file->path))
      return file->path[0] = 0, file->exists = true, *path ? ENOENT : 0;
    if (!file->path[1]) file->path[0] = 0;
  }
  strcpy(rest, path);
  return walk(thread, rest, sizeof rest, follows, file);
}
