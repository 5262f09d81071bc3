#include "leftovers.h"
#include "namespaces.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { CLAIMS_BETWEEN_PRUNINGS = 64, MOST_CLAIMS = 1024, MOST_DEPTH = 256 };

static struct words from_set_up; // paths
static bool has_been_set_up;
static struct words claims;

static DIR *open_folder(int parent, const char *name) {
  const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  int folder = openat(parent, name, flags);
  if (folder < 0 && errno == EACCES && !fchmodat(parent, name, 0700, 0))
    folder = openat(parent, name, flags);
  return folder < 0 ? NULL : fdopendir(folder);
}

static const char *next_name(DIR *folder) {
  for (struct dirent *entry; (entry = readdir(folder));)
    if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..")) return entry->d_name;
  return NULL;
}

// It never follows a link.
static void remove_tree(int parent, const char *name, int depth) {
  if (!unlinkat(parent, name, 0) || depth == MOST_DEPTH) return;
  DIR *folder = open_folder(parent, name);
  if (!folder) return;
  fchmod(dirfd(folder), 0700);
  for (const char *inner; (inner = next_name(folder));)
    remove_tree(dirfd(folder), inner, depth + 1);
  closedir(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

// An overlay's copy of a real folder has to stay, since the target may be inside it.
static DIR *open_if_copy(const struct place *place, DIR *parent, const char *name,
                         const char *path) {
  struct stat real;
  if (place->zone != ABSORBED ||
      fstatat(place->lower, inside(place->path, path), &real, AT_SYMLINK_NOFOLLOW) ||
      !S_ISDIR(real.st_mode))
    return NULL;
  DIR *copy = open_folder(dirfd(parent), name);
  char is_opaque = 0; // it was removed and made anew
  if (copy) fgetxattr(dirfd(copy), "user.overlay.opaque", &is_opaque, 1);
  if (is_opaque == 'y') return closedir(copy), NULL;
  if (copy && has_been_set_up) fchmod(dirfd(copy), real.st_mode & 07777);
  return copy;
}

// Closes the folder. True if anything was removed.
static bool sweep(const struct place *place, DIR *folder, char *path) {
  bool has_removed = false;
  const size_t end = strlen(path);
  for (const char *name; folder && (name = next_name(folder)); path[end] = 0) {
    snprintf(path + end, PATH_MAX - end, "/%s", name);
    DIR *copy = open_if_copy(place, folder, name, path);
    if (copy)
      has_removed |= sweep(place, copy, path);
    else if (!has_been_set_up)
      add_word(&from_set_up, path);
    else if (!has_word(&from_set_up, path))
      remove_tree(dirfd(folder), name, 0), has_removed = true;
  }
  if (folder) closedir(folder);
  return has_removed;
}

// Workers that use one fixed name have to know it from a file of the user's. So each holds a lock
// on the temporary folder, at an offset that stands for the name, which ends when its holder does.
static bool lock_name(const char *path, int command, short type) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char *at = path; *at; at++) hash = (hash ^ (uint8_t)*at) * 0x100000001b3;
  struct flock lock = {.l_type = type, .l_start = (off_t)(hash >> 2), .l_len = 1};
  return !fcntl(place_of(path)->folder, command, &lock) && lock.l_type != F_UNLCK;
}

static bool is_claimed_by_another(const char *path) {
  return lock_name(path, F_OFD_GETLK, F_WRLCK);
}

static bool is_gone(const char *path) {
  return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW);
}

static bool is_from_an_input(const char *path) { return !has_word(&from_set_up, path); }

static bool is_any(const char *path) { return *path; }

static void drop_claims(bool (*is_dropped)(const char *path)) {
  size_t kept = 0;
  for (size_t i = 0; i < claims.count; i++) {
    char *path = claims.items[i];
    if (!is_dropped(path)) {
      claims.items[kept++] = path;
      continue;
    }
    if (is_dropped != is_gone && !is_claimed_by_another(path)) remove_tree(AT_FDCWD, path, 0);
    lock_name(path, F_OFD_SETLK, F_UNLCK);
    free(path);
  }
  claims.count = kept;
}

bool claim(const struct place *shared, const char *path, bool may_be_new) {
  const char *rest = inside(shared->path, path);
  char top[PATH_MAX];
  snprintf(top, sizeof top, "%.*s", (int)((size_t)(rest - path) + strcspn(rest, "/")), path);
  if (!*rest) return may_be_new; // for a file with no name
  if (has_word(&claims, top)) return true;
  if (!(may_be_new && is_gone(top)) && !is_claimed_by_another(top)) return false;
  static unsigned made;
  if (++made % CLAIMS_BETWEEN_PRUNINGS == 0) drop_claims(is_gone);
  lock_name(top, F_OFD_SETLK, F_RDLCK);
  add_word(&claims, top);
  return true;
}

bool has_too_many_claims(void) { return claims.count > MOST_CLAIMS; }

void tidy(void) {
  char path[PATH_MAX];
  for (const struct place *place = places; place < places + place_count; place++) {
    if (place->zone != ABSORBED && place->zone != PRIVATE) continue;
    snprintf(path, sizeof path, "%s", place->path);
    if (sweep(place, open_folder(place->folder, "."), path) && place->zone == ABSORBED)
      refresh(place);
  }
  if (has_been_set_up) return drop_claims(is_from_an_input);
  drop_claims(is_gone);
  for (size_t i = 0; i < claims.count; i++) add_word(&from_set_up, claims.items[i]);
  has_been_set_up = true;
  note_room();
}

void remove_everything(void) {
  char path[PATH_MAX];
  if (orders.input && has_been_set_up) // the next launcher would take its contents for set-up
    sweep(place_of(orders.input), open_folder(AT_FDCWD, orders.input), strcpy(path, orders.input));
  drop_claims(is_any);
  if (place_of(orders.scratch)->zone == PRIVATE) remove_tree(AT_FDCWD, orders.scratch, 0);
}
