// A fork leaves threads behind. For a program that starts some before main, the campaign asks for
// the fork to come first of all, so that each process runs the constructors for itself.
#include "../worker/program.h"
#include <stdlib.h>
#include <unistd.h>

// Nothing in libc is called unless the variable is set, since libc has not been set up yet.
static void serve_if_asked(int count, char **arguments, char **environment) {
  (void)count, (void)arguments;
  static const char wanted[] = "FAIRWING_FORK_EARLY=";
  for (char **entry = environment; *entry; entry++) {
    size_t length = 0;
    while (wanted[length] && (*entry)[length] == wanted[length]) length++;
    if (wanted[length]) continue;
    environ = environment;
    unsetenv("FAIRWING_FORK_EARLY");
    fw_serve_before_constructors();
    return;
  }
}

__attribute__((used, section(".preinit_array"))) void (*const __fairwing_fork_early)(
    int, char **, char **) = serve_if_asked;
