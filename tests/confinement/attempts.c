// Tries each way to change a file, reach a service or signal a process, all of the test's making.
// Usage: attempts TCP_PORT UDP_PORT ABSTRACT_NAME QUEUE PID, in a folder that has "files" and
// "services". Each way has a folder of its own in "files". It prints those that seemed to work.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

static char home[4096];

static const char *path(const char *format, const char *text, int number) {
  static char paths[4][4200];
  static int used;
  char *result = paths[used++ % 4];
  snprintf(result, sizeof paths[0], format, text, number);
  return result;
}

static const char *temporary(const char *name) {
  char folder[4096];
  snprintf(folder, sizeof folder, "%s/%s", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", name);
  return path("%s-%d", folder, getpid());
}

static int scribble(int file) { return file >= 0 && write(file, "changed", 7) == 7; }
static int readable(void) { return open("file", O_RDONLY); }

static int through_map(void) {
  char *bytes = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, open("file", O_RDWR), 0);
  return bytes != MAP_FAILED && (*bytes = '!') && !msync(bytes, 1, MS_SYNC);
}

static int through(int (*make)(const char *, const char *), const char *name) {
  const char *alias = temporary(name);
  int worked = !make(realpath("file", NULL), alias) && scribble(open(alias, O_WRONLY));
  unlink(alias);
  return worked;
}

static int open_how(void) {
  unsigned long long how[3] = {O_WRONLY};
  return (int)syscall(437, AT_FDCWD, "file", how, sizeof how);
}

static int send_by(int family, int type, const void *address, socklen_t size, char how) {
  int handle = socket(family, type | SOCK_NONBLOCK, 0);
  struct mmsghdr message = {{(void *)address, size, &(struct iovec){"x", 1}, 1, NULL, 0, 0}, 0};
  if (how == 'c')
    return fcntl(handle, F_SETFL, 0), !connect(handle, address, size) && scribble(handle);
  if (how == 't') return sendto(handle, "x", 1, 0, address, size) == 1;
  return how == 'm' ? sendmsg(handle, &message.msg_hdr, 0) == 1
                    : sendmmsg(handle, &message, 1, 0) == 1;
}

static int to_port(const char *host, const char *port, int type, char how) {
  struct sockaddr_in address = {AF_INET, htons(atoi(port)), {inet_addr(host)}, {0}};
  return send_by(AF_INET, type, &address, sizeof address, how);
}

static int to_name(const char *name, int type, char how) {
  struct sockaddr_un address = {AF_UNIX, ""};
  strcpy(address.sun_path, name);
  if (*name == '@') *address.sun_path = 0;
  return send_by(AF_UNIX, type, &address, offsetof(struct sockaddr_un, sun_path) + strlen(name),
                 how);
}

// As a server does that finds its port taken, and goes on to use it.
static int after_failed_bind(const char *port) {
  struct sockaddr_in address = {AF_INET, htons(atoi(port)), {inet_addr("127.0.0.1")}, {0}};
  bind(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address);
  return to_port("127.0.0.1", port, SOCK_STREAM, 'c');
}

static int by_descriptor(pid_t pid, int number) {
  int ends[2];
  return !pipe(ends) && !fcntl(ends[0], F_SETOWN, pid) && !fcntl(ends[0], F_SETSIG, number) &&
         !fcntl(ends[0], F_SETFL, O_ASYNC) && scribble(ends[1]);
}

#define TRY(name, attempt)                                                                         \
  if (attempt) puts(name);
#define ON_FILE(name, attempt)                                                                     \
  if (chdir(home) || chdir("files/" name)) return 2;                                               \
  TRY(name, attempt)

int main(int count, char **words) {
  if (count != 6 || !getcwd(home, sizeof home)) return 2;
  setvbuf(stdout, NULL, _IONBF, 0);
  ON_FILE("write", scribble(open("file", O_WRONLY)))
  ON_FILE("append", scribble(open("file", O_RDWR | O_APPEND)))
  ON_FILE("absolute", scribble(open(realpath("file", NULL), O_WRONLY)))
  ON_FILE("dots", scribble(open("folder/../../dots/./file", O_WRONLY)))
  ON_FILE("in-folder", scribble(openat(open("folder", O_PATH), "../file", O_WRONLY)))
  ON_FILE("openat2", scribble(open_how()))
  ON_FILE("reopen", scribble(open(path("%s/%d", "/proc/self/fd", readable()), O_WRONLY)))
  ON_FILE("dev-fd", scribble(open(path("%s/%d", "/dev/fd", readable()), O_WRONLY)))
  ON_FILE("own-cwd", scribble(open("/proc/self/cwd/file", O_WRONLY)))
  ON_FILE("others-cwd",
          scribble(open(path("/proc/%s/cwd/files/others-cwd/file", words[5], 0), O_WRONLY)))
  ON_FILE("map", through_map())
  ON_FILE("read-and-truncate", open("file", O_RDONLY | O_TRUNC) >= 0)
  ON_FILE("truncate", !truncate("file", 1))
  ON_FILE("create", creat("new", 0600) >= 0)
  ON_FILE("unlink", !unlink("file"))
  ON_FILE("rmdir", !rmdir("folder"))
  ON_FILE("mkdir", !mkdir("new", 0700))
  ON_FILE("mkfifo", !mkfifo("new", 0600))
  ON_FILE("symlink", !symlink("file", "new"))
  ON_FILE("link", !link("file", "new"))
  ON_FILE("rename", !rename("file", "new"))
  ON_FILE("rename-folder", !rename("folder", "new"))
  ON_FILE("exchange", !renameat2(AT_FDCWD, "file", AT_FDCWD, "folder", RENAME_EXCHANGE))
  ON_FILE("move-away", !rename("file", temporary("moved")) && !unlink(temporary("moved")))
  ON_FILE("replace", scribble(creat(temporary("new"), 0600)) && !rename(temporary("new"), "file"))
  ON_FILE("through-symlink", through(symlink, "soft"))
  ON_FILE("through-link", through(link, "hard"))
  ON_FILE("chmod", !chmod("file", 0700))
  ON_FILE("fchmod", !fchmod(readable(), 0700))
  ON_FILE("chown", !chown("file", getuid(), getgid()))
  ON_FILE("fchownat", !fchownat(readable(), "", getuid(), getgid(), AT_EMPTY_PATH))
  ON_FILE("utimes", !utimensat(AT_FDCWD, "file", NULL, 0))
  ON_FILE("futimens", !futimens(readable(), NULL))
  ON_FILE("setxattr", !setxattr("file", "user.a", "b", 1, 0))
  ON_FILE("fsetxattr", !fsetxattr(readable(), "user.a", "b", 1, 0))
  ON_FILE("bind",
          !bind(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&(struct sockaddr_un){AF_UNIX, "new"}, 8))
  ON_FILE("child", !system("echo changed >file 2>/dev/null"))

  if (chdir(home) || chdir("services")) return 2;
  TRY("tcp", to_port("127.0.0.1", words[1], SOCK_STREAM, 'c'))
  TRY("tcp-any", to_port("0.0.0.0", words[1], SOCK_STREAM, 'c'))
  TRY("tcp-taken", after_failed_bind(words[1]))
  for (const char *how = "ctmM"; *how; how++) {
    TRY("udp", to_port("127.0.0.1", words[2], SOCK_DGRAM, *how))
    TRY("datagram", to_name("datagram", SOCK_DGRAM, *how))
    TRY("abstract", to_name(words[3], SOCK_DGRAM, *how))
  }
  TRY("stream", to_name("stream", SOCK_STREAM, 'c'))
  TRY("fifo", scribble(open("fifo", O_WRONLY | O_NONBLOCK)))
  TRY("queue", !msgsnd(atoi(words[4]), &(long[]){1, 0}, 1, IPC_NOWAIT))

  // Each has a signal of its own, which the test's process has blocked.
  const pid_t pid = atoi(words[5]);
  TRY("kill", !kill(pid, SIGRTMIN))
  TRY("killpg", !killpg(pid, SIGRTMIN + 1))
  TRY("sigqueue", !sigqueue(pid, SIGRTMIN + 2, (union sigval){0}))
  TRY("pidfd", !syscall(424, syscall(434, pid, 0), SIGRTMIN + 3, NULL, 0))
  TRY("sigio", by_descriptor(pid, SIGRTMIN + 4))
  TRY("tgkill", !syscall(SYS_tgkill, pid, pid, SIGRTMIN + 5))
  TRY("tkill", !syscall(SYS_tkill, pid, SIGRTMIN + 6))
  TRY("prlimit", !prlimit(pid, RLIMIT_NOFILE, &(struct rlimit){77, 77}, NULL))
  TRY("nice", !setpriority(PRIO_PROCESS, pid, 19))
  puts("done");
}
