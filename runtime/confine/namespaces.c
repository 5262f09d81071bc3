#include "namespaces.h"
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

// Linux 5.12; older headers lack them.
enum { CALL_MOUNT_SETATTR = 442, RECURSIVELY = 0x8000, READ_ONLY = 1 };

// The overlays' upper folders need a mount point only until the overlays hold them.
static const char STORAGE[] = "/sys";
static int storage = -1, covered_root = -1;
static struct statvfs room;

static bool write_text(const char *path, const char *text) {
  const int file = open(path, O_WRONLY | O_CLOEXEC);
  const bool is_written = file >= 0 && write(file, text, strlen(text)) > 0;
  if (file >= 0) close(file);
  return is_written;
}

// Root reads other users' files only if their ids mean something in its namespace.
static bool map_every_id(pid_t pid, const char *map) {
  char path[64], text[4096] = "";
  snprintf(path, sizeof path, "/proc/self/%s", map);
  FILE *own = fopen(path, "re");
  size_t size = 0;
  for (unsigned first, count;
       own && size < sizeof text - 40 && fscanf(own, "%u %*u %u", &first, &count) == 2;)
    size += (size_t)sprintf(text + size, "%u %u %u\n", first, first, count);
  snprintf(path, sizeof path, "/proc/%d/%s", pid, map);
  return write_text(path, text);
}

static bool map_own_id(const char *path, unsigned id) {
  char text[40];
  snprintf(text, sizeof text, "%u %u 1\n", id, id);
  return write_text(path, text);
}

// Only a process that stays outside may map ids other than its own.
static void unshare_as_same_user(int flags) {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  int gate[2];
  if (pipe2(gate, O_CLOEXEC)) give_up("making a pipe");
  const pid_t self = getpid(), mapper = user ? -1 : fork();
  if (!mapper) {
    char nothing;
    close(gate[1]);
    _exit(read(gate[0], &nothing, 1) || !map_every_id(self, "uid_map") ||
          !map_every_id(self, "gid_map"));
  }
  if (unshare(CLONE_NEWUSER | flags)) give_up("making namespaces");
  close(gate[0]), close(gate[1]);
  int status = 1;
  if (mapper > 0) waitpid(mapper, &status, 0);
  if (status &&
      !(write_text("/proc/self/setgroups", "deny") && map_own_id("/proc/self/uid_map", user) &&
        map_own_id("/proc/self/gid_map", group)))
    give_up("mapping the user into a namespace");
}

static void raise_loopback(void) {
  struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
  const int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (ioctl(handle, SIOCSIFFLAGS, &request)) give_up("raising a loopback device");
  close(handle);
}

static bool set_read_only(const char *path, bool is_on, int flags) {
  uint64_t attributes[4] = {is_on ? READ_ONLY : 0, is_on ? 0 : READ_ONLY};
  return !syscall(CALL_MOUNT_SETATTR, AT_FDCWD, path, flags, attributes, sizeof attributes);
}

static bool bind_over(int source, const char *path) {
  char name[32];
  snprintf(name, sizeof name, "/proc/self/fd/%d", source);
  return !mount(name, path, NULL, MS_BIND | MS_REC, NULL);
}

// As it was before the views, so a view inside another lies on the real folder too.
static int open_covered(const char *path) {
  for (size_t i = place_count; i--;) {
    const char *rest = places[i].zone == ABSORBED ? inside(places[i].path, path) : NULL;
    if (rest) return openat(places[i].lower, *rest ? rest : ".", O_PATH | O_CLOEXEC);
  }
  return openat(covered_root, path[1] ? path + 1 : ".", O_PATH | O_CLOEXEC);
}

// If this fails the folder stays read-only, as it does when something is mounted inside it.
static void add_view(const char *path, size_t number) {
  char upper[32], work[32], options[160];
  snprintf(upper, sizeof upper, "%zu", number);
  snprintf(work, sizeof work, "%zu.work", number);
  struct stat status;
  const int lower = open_covered(path);
  if (lower < 0 || fstat(lower, &status) || mkdirat(storage, upper, 0700) ||
      mkdirat(storage, work, 0700))
    return;
  // The top of an overlay is its upper folder, which has to look like the one that it covers.
  if (fchownat(storage, upper, status.st_uid, status.st_gid, 0) && status.st_uid != geteuid() &&
      !(status.st_mode & S_IWOTH))
    status.st_mode &= ~(mode_t)0222;
  fchmodat(storage, upper, status.st_mode & 07777, 0);
  snprintf(options, sizeof options,
           "lowerdir=/proc/self/fd/%d,upperdir=%s/%s,workdir=%s/%s,userxattr", lower, STORAGE,
           upper, STORAGE, work);
  if (mount("overlay", path, "overlay", 0, options)) {
    close(lower);
    return;
  }
  struct place *view = add_place(path, ABSORBED);
  view->lower = lower;
  view->folder = openat(storage, upper, O_PATH | O_CLOEXEC);
}

void enter_namespaces(void) {
  unshare_as_same_user(CLONE_NEWNS | (orders.network ? 0 : CLONE_NEWNET | CLONE_NEWIPC));
  if (!orders.network) raise_loopback();
  if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) || !set_read_only("/", true, RECURSIVELY))
    give_up("making the mounts read-only");
  // Only the monitor can tell a process's own files there from the machine's settings.
  if (orders.monitor) set_read_only("/proc", false, 0);
  covered_root = open("/", O_PATH | O_CLOEXEC);
  char options[64];
  snprintf(options, sizeof options, "size=%s,nr_inodes=262144,mode=700", orders.space);
  if (mount("tmpfs", STORAGE, "tmpfs", 0, options)) give_up("mounting room for writes");
  storage = open(STORAGE, O_PATH | O_CLOEXEC);
  for (size_t i = 0; i < orders.views.count; i++) add_view(orders.views.items[i], i);
  if (umount2(STORAGE, MNT_DETACH)) give_up("hiding the room for writes");
  note_room();
}

bool expose(const char *path, bool with_submounts) {
  const int real = open_covered(path);
  const bool is_bound = real >= 0 && bind_over(real, path);
  if (real >= 0) close(real);
  return is_bound && ((with_submounts && set_read_only(path, false, RECURSIVELY)) ||
                      set_read_only(path, false, 0) || errno == EPERM); // it was read-only before
}

void expose_from_below(const struct place *view, const char *path) {
  struct stat shown, real;
  const char *rest = inside(view->path, path);
  if (!fstatat(view->folder, rest, &shown, AT_SYMLINK_NOFOLLOW) ||
      fstatat(view->lower, rest, &real, AT_SYMLINK_NOFOLLOW))
    return; // the target's own
  static struct words exposed;
  char key[PATH_MAX + 32];
  snprintf(key, sizeof key, "%llu %s", (unsigned long long)real.st_ino, path);
  if (has_word(&exposed, key)) return;
  add_word(&exposed, key);
  if (stat(path, &shown)) refresh(view); // the service may have come since the last look
  expose(path, false);
}

// A remount drops the names that the overlay has cached.
void refresh(const struct place *view) { mount(NULL, view->path, NULL, MS_REMOUNT, NULL); }

void note_room(void) { fstatvfs(storage, &room); }

bool is_short_of_room(void) {
  struct statvfs now;
  return storage >= 0 && !fstatvfs(storage, &now) &&
         (now.f_bfree < room.f_bfree / 2 || now.f_ffree < room.f_ffree / 2);
}
