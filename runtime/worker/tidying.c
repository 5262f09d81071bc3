#include "tidying.h"
#include "../runtime.h"
#include <errno.h>
#include <sys/socket.h>

// Not through libc, which a target may mock and a sanitizer watches.
static bool receive(int32_t *message, int flags) {
  long size;
  do
    size =
        syscall(SYS_recvfrom, fw_shared->tidying_descriptor, message, sizeof *message, flags, 0, 0);
  while (size < 0 && errno == EINTR);
  return size == sizeof *message;
}

void fw_tidy(void) {
  const int32_t asker = getpid();
  if (!fw_shared->tidying_descriptor || syscall(SYS_sendto, fw_shared->tidying_descriptor, &asker,
                                                sizeof asker, MSG_NOSIGNAL, 0, 0) < 0)
    return;
  for (int32_t answer = FW_HAS_LEFTOVERS; answer != asker && receive(&answer, 0);) {
  }
}

void fw_tidy_if_needed(void) {
  int32_t message;
  if (fw_shared->tidying_descriptor && receive(&message, MSG_DONTWAIT)) fw_tidy();
}
