#include "listeners.h"
#include "orders.h"
#include "processes.h"
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LISTENING = 10, REMEMBERED = 16 };

// The tables take milliseconds to read. A descriptor that still holds the socket is proof enough.
static struct proof {
  char address[128], descriptor[64];
  unsigned long inode;
} proofs[REMEMBERED];

static bool holds(const struct proof *proof) {
  struct stat status;
  return !stat(proof->descriptor, &status) && S_ISSOCK(status.st_mode) &&
         status.st_ino == proof->inode;
}

static bool has_socket(pid_t pid, void *context) {
  struct proof *proof = context;
  snprintf(proof->descriptor, sizeof proof->descriptor, "/proc/%d/fd", pid);
  DIR *all = opendir(proof->descriptor);
  bool is_found = false;
  for (struct dirent *entry; all && !is_found && (entry = readdir(all)); is_found = holds(proof))
    snprintf(proof->descriptor, sizeof proof->descriptor, "/proc/%d/fd/%.10s", pid, entry->d_name);
  if (all) closedir(all);
  return is_found;
}

// The inode of the socket on this line, if it takes what is sent to that name; else 0.
static unsigned long socket_in(const char *line, const char *protocol, const char *name) {
  char found[128];
  unsigned long inode;
  unsigned state;
  if (!strcmp(protocol, "unix"))
    return sscanf(line, "%*s %*s %*s %*s %*s %x %lu %127[^\n]", &state, &inode, found) == 3 &&
                   !strcmp(found, name)
               ? inode
               : 0;
  if (sscanf(line, "%*s %*[^:]:%4s %*s %x %*s %*s %*s %*s %*s %lu", found, &state, &inode) != 3)
    return 0;
  return !strcmp(found, name) && (state == LISTENING || !strcmp(protocol, "udp")) ? inode : 0;
}

enum holder holder_of(const char *protocol, const char *name) {
  static unsigned proved;
  struct proof proof = {0};
  snprintf(proof.address, sizeof proof.address, "%s %s", protocol, name);
  for (size_t i = 0; i < REMEMBERED; i++)
    if (!strcmp(proofs[i].address, proof.address) && holds(&proofs[i])) return TARGET;
  enum holder holder = NOBODY;
  for (int is_second = 0; is_second < 2 && holder != STRANGER; is_second++) {
    char line[512];
    // The campaign's, which is the machine's network even where the target has one of its own.
    snprintf(line, sizeof line, "/proc/%d/net/%s%s", getppid(), protocol, is_second ? "6" : "");
    FILE *table = fopen(line, "re");
    while (table && holder != STRANGER && fgets(line, sizeof line, table)) {
      const unsigned long inode = socket_in(line, protocol, name);
      if (!inode) continue;
      proof.inode = inode;
      holder = find_own_process(has_socket, &proof) ? TARGET : STRANGER;
    }
    if (table) fclose(table);
  }
  if (holder == TARGET) proofs[proved++ % REMEMBERED] = proof;
  return holder;
}
