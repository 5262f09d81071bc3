#include "sockets.h"
#include "files.h"
#include "listeners.h"
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/xattr.h>

enum { MOST_LOOKS = 64, MOST_MESSAGES = 1024 };

struct address {
  union {
    sa_family_t family;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
    struct sockaddr_un local;
    struct sockaddr_nl kernel;
    char bytes[sizeof(struct sockaddr_storage) + 1];
  };
  size_t size;
};

static bool has_bound; // until then, no socket with a name is the target's

static int refuse(const char *shown, int error) {
  tell("unreached", "%s", shown);
  return error;
}

// A port on the loopback device, or an abstract socket.
static int judge_local(const char *protocol, const char *name, const char *shown) {
  static struct words seen;
  if (has_bound && orders.namespaces) return 0; // the target's network holds nothing else
  if (!has_bound) {                             // the look is then only for the note
    if (seen.count == MOST_LOOKS || has_word(&seen, shown)) return ECONNREFUSED;
    add_word(&seen, shown);
  }
  const enum holder holder = holder_of(protocol, name);
  return holder == TARGET ? 0 : holder == STRANGER ? refuse(shown, ECONNREFUSED) : ECONNREFUSED;
}

static int judge_internet(const struct call *call, const struct address *address) {
  const struct in6_addr *six = &address->six.sin6_addr;
  const bool is_six = address->family == AF_INET6;
  const uint8_t *four = is_six ? six->s6_addr + 12 : (const uint8_t *)&address->four.sin_addr;
  const bool is_local = is_six && !IN6_IS_ADDR_V4MAPPED(six)
                            ? IN6_IS_ADDR_LOOPBACK(six) || IN6_IS_ADDR_UNSPECIFIED(six)
                            : four[0] == 127 || !memcmp(four, "\0\0\0", 4);
  char host[INET6_ADDRSTRLEN], shown[64], text[64], kind[32] = "";
  const unsigned port = ntohs(address->four.sin_port);
  inet_ntop(is_six ? AF_INET6 : AF_INET, is_six ? (const void *)six : four, host, sizeof host);
  snprintf(shown, sizeof shown, is_six ? "[%s]:%u" : "%s:%u", host, port);
  if (!is_local) return refuse(shown, ENETUNREACH);
  snprintf(text, sizeof text, "/proc/%d/fd/%d", call->thread, (int)call->arguments[0]);
  getxattr(text, "system.sockprotoname", kind, sizeof kind - 1);
  snprintf(text, sizeof text, "%04X", port);
  return judge_local(strstr(kind, "TCP") ? "tcp" : "udp", text, shown);
}

static int judge_unix(const struct call *call, struct address *address) {
  char *name = address->bytes + offsetof(struct sockaddr_un, sun_path);
  const bool binds = call->rule->action == BIND;
  if (!*name) {
    for (char *at = name; at < address->bytes + address->size; at++) *at = *at ? *at : '@';
    return binds || orders.network ? 0 : judge_local("unix", name, name);
  }
  struct file file;
  const int error = resolve(call->thread, AT_FDCWD, name, !binds, &file);
  if (error) return error;
  if (binds) return file.exists ? EADDRINUSE : judge_new_service(&file);
  if (may_reach(&file)) return 0;
  return file.exists ? refuse(file.path, ECONNREFUSED) : ENOENT;
}

static int judge_address(const struct call *call, uint64_t pointer, uint64_t size) {
  struct address address;
  memset(&address, 0, sizeof address);
  if (!pointer || (address.size = (uint32_t)size) < sizeof address.family) return 0;
  if (address.size > sizeof(struct sockaddr_storage))
    address.size = sizeof(struct sockaddr_storage);
  if (!read_memory(call->thread, pointer, &address, address.size)) return EFAULT;
  const enum action action = call->rule->action;
  if (address.family == AF_UNIX) return judge_unix(call, &address);
  if (orders.network || address.family == AF_ALG) return 0;
  if (address.family == AF_UNSPEC && action == CONNECT) return 0; // it ends a connection
  if (address.family == AF_INET || address.family == AF_INET6 || address.family == AF_UNSPEC)
    return action == BIND ? 0 : judge_internet(call, &address);
  if (address.family == AF_NETLINK &&
      (action == BIND || !(address.kernel.nl_pid || address.kernel.nl_groups)))
    return 0; // only the kernel hears it, as when the interfaces are listed
  char shown[48];
  snprintf(shown, sizeof shown, "an address of the family %d", address.family);
  return refuse(shown, EAFNOSUPPORT);
}

static int judge_messages(const struct call *call, uint32_t count) {
  struct msghdr message;
  int error = 0;
  for (uint32_t i = 0; i < count && i < MOST_MESSAGES && !error; i++)
    error = read_memory(call->thread, call->arguments[1] + i * sizeof(struct mmsghdr), &message,
                        sizeof message)
                ? judge_address(call, (uintptr_t)message.msg_name, message.msg_namelen)
                : EFAULT;
  return error;
}

struct verdict judge_socket_call(const struct call *call) {
  const enum action action = call->rule->action;
  const unsigned long long *arguments = call->arguments, *given = arguments + call->rule->at;
  if (action == SHARE)
    return (struct verdict){.error = refuse("the machine's queues and shared memory", EACCES)};
  if (action == SEND || action == SEND_MANY)
    return (struct verdict){.error =
                                judge_messages(call, action == SEND ? 1 : (uint32_t)arguments[2])};
  sa_family_t family = AF_INET;
  if (action == BIND) read_memory(call->thread, given[0], &family, sizeof family);
  if ((action == BIND && family != AF_NETLINK) || action == LISTEN) has_bound = true;
  const int error = action == LISTEN ? 0 : judge_address(call, given[0], given[1]);
  // A datagram may be lost at any time, so its sender can go on as if nothing had happened.
  if (action == SEND_TO && (error == ECONNREFUSED || error == ENETUNREACH))
    return (struct verdict){.is_answered = true, .result = (long)arguments[2]};
  return (struct verdict){.error = error};
}
