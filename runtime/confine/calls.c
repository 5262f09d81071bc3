#include "calls.h"
#include "orders.h"
#include <fcntl.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

// Calls from Linux 5.1 on have one number everywhere, and older headers lack their names.
enum {
  PIDFD_SEND_SIGNAL = 424,
  IO_URING_SETUP = 425,
  MOVE_MOUNT = 429,
  FSOPEN = 430,
  FSPICK = 433,
  OPENAT2 = 437,
  PIDFD_GETFD = 438,
  MOUNT_SETATTR = 442,
  FCHMODAT2 = 452,
  SETXATTRAT = 463,
  REMOVEXATTRAT = 466,
  FILE_SETATTR = 469,
};
enum { WRITES = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC };
enum { SET_FLAGS = 0x40086602, SET_EXTENDED_FLAGS = 0x401c5820, SET_VERSION = 0x40087602 };
enum { ENABLE_VERITY = 0x40806685 };

#define AT .has_folder = true
#define IF(argument, how, what) .test = how, .tested = argument, .value = what

// Those that only sometimes matter come first, since a harmless one passes each rule before its
// own.
const struct rule rules[] = {
    {SYS_openat, OPEN, .at = 1, AT, IF(2, HAS_ANY_OF, WRITES)},
    {SYS_fcntl, NOTIFY, .at = 2, IF(1, IS, F_SETOWN)},
    {SYS_fcntl, NOTIFY_AT, .at = 2, .second = sizeof(int), IF(1, IS, F_SETOWN_EX)},
    {SYS_ioctl, NOTIFY_AT, .at = 2, IF(1, IS, FIOSETOWN)},
    {SYS_ioctl, NOTIFY_AT, .at = 2, IF(1, IS, SIOCSPGRP)},
    {SYS_ioctl, ALTER_OPEN, IF(1, IS, SET_FLAGS)},
    {SYS_ioctl, ALTER_OPEN, IF(1, IS, SET_EXTENDED_FLAGS)},
    {SYS_ioctl, ALTER_OPEN, IF(1, IS, SET_VERSION)},
    {SYS_ioctl, ALTER_OPEN, IF(1, IS, ENABLE_VERITY)},
    {SYS_ioctl, FORBIDDEN, IF(1, IS, TIOCSTI)},
    {SYS_sendto, SEND_TO, .at = 4, IF(5, IS_NOT_ZERO, 0)},
    {SYS_kill, SIGNAL, IF(1, IS_NOT_ZERO, 0)},
    {SYS_prlimit64, CONTROL, IF(0, IS_NOT_ZERO, 0)},
    {SYS_sched_setaffinity, CONTROL, IF(0, IS_NOT_ZERO, 0)},
#ifdef SYS_open
    {SYS_open, OPEN, IF(1, HAS_ANY_OF, WRITES)},
    {SYS_creat, CREATE, .at = 0},
    {SYS_mkdir, MAKE, .at = 0},
    {SYS_mknod, MAKE, .at = 0},
    {SYS_symlink, MAKE, .at = 1},
    {SYS_unlink, REMOVE, .at = 0},
    {SYS_rmdir, REMOVE, .at = 0},
    {SYS_rename, RENAME, .second = 1},
    {SYS_link, LINK, .second = 1},
    {SYS_chmod, ALTER, .at = 0},
    {SYS_chown, ALTER, .at = 0},
    {SYS_lchown, ALTER_LINK, .at = 0},
    {SYS_utime, ALTER, .at = 0},
    {SYS_utimes, ALTER, .at = 0},
    {SYS_futimesat, ALTER, .at = 1, AT},
#endif
#ifdef SYS_renameat
    {SYS_renameat, RENAME, .at = 1, .second = 3, AT},
#endif
    {OPENAT2, OPEN_HOW, .at = 1, AT},
    {SYS_mkdirat, MAKE, .at = 1, AT},
    {SYS_mknodat, MAKE, .at = 1, AT},
    {SYS_symlinkat, MAKE, .at = 2, AT},
    {SYS_unlinkat, REMOVE, .at = 1, AT},
    {SYS_renameat2, RENAME, .at = 1, .second = 3, AT},
    {SYS_linkat, LINK, .at = 1, .second = 3, AT},
    {SYS_truncate, TRUNCATE, .at = 0},
    {SYS_fchmodat, ALTER, .at = 1, AT},
    {FCHMODAT2, ALTER, .at = 1, .second = 3, AT},
    {SYS_fchownat, ALTER, .at = 1, .second = 4, AT},
    {SYS_utimensat, ALTER, .at = 1, .second = 3, AT},
    {SETXATTRAT, ALTER, .at = 1, .second = 2, AT},
    {REMOVEXATTRAT, ALTER, .at = 1, .second = 2, AT},
    {FILE_SETATTR, ALTER, .at = 1, .second = 4, AT},
    {SYS_setxattr, ALTER, .at = 0},
    {SYS_removexattr, ALTER, .at = 0},
    {SYS_lsetxattr, ALTER_LINK, .at = 0},
    {SYS_lremovexattr, ALTER_LINK, .at = 0},
    {SYS_fchmod, ALTER_OPEN, .at = 0},
    {SYS_fchown, ALTER_OPEN, .at = 0},
    {SYS_fsetxattr, ALTER_OPEN, .at = 0},
    {SYS_fremovexattr, ALTER_OPEN, .at = 0},

    {SYS_connect, CONNECT, .at = 1},
    {SYS_sendmsg, SEND, .at = 1},
    {SYS_sendmmsg, SEND_MANY, .at = 1},
    {SYS_bind, BIND, .at = 1},
    {SYS_listen, LISTEN, .at = 0},
    {SYS_shmget, SHARE, .at = 0},
    {SYS_shmat, SHARE, .at = 0},
    {SYS_shmctl, SHARE, .at = 0},
    {SYS_semget, SHARE, .at = 0},
    {SYS_semop, SHARE, .at = 0},
    {SYS_semtimedop, SHARE, .at = 0},
    {SYS_semctl, SHARE, .at = 0},
    {SYS_msgget, SHARE, .at = 0},
    {SYS_msgsnd, SHARE, .at = 0},
    {SYS_msgrcv, SHARE, .at = 0},
    {SYS_msgctl, SHARE, .at = 0},
    {SYS_mq_open, SHARE, .at = 0},
    {SYS_mq_unlink, SHARE, .at = 0},

    {SYS_rt_sigqueueinfo, SIGNAL, .at = 0},
    {SYS_tkill, SIGNAL_THREAD, .at = 0},
    {SYS_tgkill, SIGNAL_THREAD, .at = 0},
    {SYS_rt_tgsigqueueinfo, SIGNAL_THREAD, .at = 0},
    {PIDFD_SEND_SIGNAL, SIGNAL_OPEN, .at = 0},
    {PIDFD_GETFD, SIGNAL_OPEN, .at = 0},
    {SYS_ptrace, CONTROL, .at = 1, IF(0, IS_NOT_ZERO, 0)},
    {SYS_process_vm_writev, CONTROL, .at = 0},
    {SYS_sched_setscheduler, CONTROL, .at = 0},
    {SYS_sched_setparam, CONTROL, .at = 0},
    {SYS_sched_setattr, CONTROL, .at = 0},
    {SYS_setpriority, PRIORITISE, .at = 1},

    // With other mounts or another root, a path would not mean what the monitor takes it for.
    {SYS_mount, FORBIDDEN, .at = 0},
    {SYS_umount2, FORBIDDEN, .at = 0},
    {SYS_pivot_root, FORBIDDEN, .at = 0},
    {SYS_chroot, FORBIDDEN, .at = 0},
    {SYS_setns, FORBIDDEN, .at = 0},
    {MOVE_MOUNT, FORBIDDEN, .at = 0},
    {FSOPEN, FORBIDDEN, .at = 0},
    {FSPICK, FORBIDDEN, .at = 0},
    {MOUNT_SETATTR, FORBIDDEN, .at = 0},
    {SYS_open_by_handle_at, FORBIDDEN, .at = 0},
    {SYS_add_key, ABSENT, .at = 0},
    {SYS_keyctl, ABSENT, .at = 0},
    {IO_URING_SETUP, ABSENT, .at = 0}, // a ring would make any of the above unseen
};
const size_t rule_count = COUNT_OF(rules);

const struct rule *rule_for(int number, const unsigned long long *arguments) {
  for (const struct rule *rule = rules; rule < rules + rule_count; rule++)
    if (rule->number == number &&
        (rule->test != IS || (uint32_t)arguments[rule->tested] == rule->value))
      return rule;
  return NULL;
}

bool read_memory(pid_t thread, uint64_t address, void *into, size_t size) {
  const struct iovec here = {into, size}, there = {(void *)(uintptr_t)address, size};
  return process_vm_readv(thread, &here, 1, &there, 1, 0) == (ssize_t)size;
}

// In small steps, since the page after its end may not be there.
bool read_path(pid_t thread, uint64_t address, char *into) {
  enum { STEP = 256 };
  for (size_t done = 0, size; done + STEP <= PATH_MAX; done += size) {
    size = STEP - (address + done) % STEP;
    if (!read_memory(thread, address + done, into + done, size)) return false;
    if (memchr(into + done, 0, size)) return true;
  }
  return false;
}
