// Replays an input through a whole program's main function, on the neutral build.

#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int program_main(int argc, char **argv);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  pid_t child = fork();
  if (child) return waitpid(child, NULL, 0) < 0;
  char path[32], *argv[] = {"program", ARGUMENTS NULL};
  int file = memfd_create("input", 0), nowhere = open("/dev/null", O_WRONLY), argc = 0;
  if (write(file, data, size) != (ssize_t)size) _exit(1);
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  for (; argv[argc]; argc++)
    if (!strcmp(argv[argc], "@@")) argv[argc] = path;
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  alarm(2);
  exit(program_main(argc, argv)); // which writes the counts
}
