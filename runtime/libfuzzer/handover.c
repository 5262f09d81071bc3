#include "handover.h"
#include "../runtime.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

extern __attribute__((weak)) const char __fairwing_command[]; // the Fairwing that linked this

static int arguments_descriptor; // on which the Fairwing that confines this process waits
static const char *why_unconfined;

// A file of words that each end with this byte.
static int read_words(const char *path, char ending, char ***words) {
  FILE *file = fopen(path, "r");
  int count = 0;
  char *word = NULL;
  for (size_t size = 0; file && getdelim(&word, &size, ending, file) > 0; word = NULL, size = 0) {
    *words = realloc(*words, (size_t)(count + 1) * sizeof word);
    (*words)[count++] = word;
  }
  free(word);
  if (file) fclose(file);
  return count;
}

static bool has_word(const char *path, char ending, const char *wanted) {
  char **words = NULL;
  bool is_found = false;
  for (int count = read_words(path, ending, &words); count--; free(words[count]))
    is_found |= !strcmp(words[count], wanted);
  free(words);
  return is_found;
}

// Becomes: fairwing MODE EXECUTABLE COUNT FIRST_ARGUMENTS... ARGUMENTS...
// The first arguments are as the process got them, before its main changed any.
static void become_fairwing(char *mode, int argc, char **argv) {
  char **first = NULL, number[16];
  int count = read_words("/proc/self/cmdline", 0, &first);
  snprintf(number, sizeof number, "%d", count);
  char **command = calloc((size_t)(4 + count + argc + 1), sizeof *command);
  command[0] = "fairwing", command[1] = mode;
  command[2] = realpath("/proc/self/exe", NULL), command[3] = number;
  for (int i = 0; i < count; i++) command[4 + i] = first[i];
  for (int i = 1; i < argc; i++) command[3 + count + i] = argv[i];
  fflush(NULL);
  if (__fairwing_command) execv(__fairwing_command, command);
  execvp(command[0], command);
  while (count--) free(first[count]);
  free(command[2]), free(command), free(first);
}

// Where workers have to start, since LLVMFuzzerInitialize may leave it.
static char *volatile first_folder;

void fw_start_again_confined(void) {
  first_folder = getcwd(NULL, 0);
  const char *descriptor = getenv("FAIRWING_ARGUMENTS");
  if (descriptor) {
    fcntl(arguments_descriptor = atoi(descriptor), F_SETFD, FD_CLOEXEC);
    unsetenv("FAIRWING_ARGUMENTS");
  } else if (!has_word("/proc/self/status", '\n', "TracerPid:\t0\n")) {
    why_unconfined = "a debugger would lose it. `fairwing replay --gdb` confines both";
  } else if (!has_word("/proc/self/cmdline", 0, "--unconfined")) {
    become_fairwing("--confine-harness", 0, NULL);
    why_unconfined = "the Fairwing that built it is gone, and there is none on PATH";
  }
}

void fw_say_if_unconfined(void) {
  if (why_unconfined)
    fprintf(stderr, "INFO: this harness is not confined, as %s\n", why_unconfined);
}

void fw_hand_over(int argc, char **argv) {
  if (arguments_descriptor) { // its folder comes first, in place of its name
    const char *folder = getcwd(NULL, 0);
    for (int i = 0; i < MAX(argc, 1); i++)
      dprintf(arguments_descriptor, "%s%c", i ? argv[i] : folder ? folder : ".", 0);
    fflush(NULL);
    fw_exit(0);
  }
  if (first_folder) setenv("FAIRWING_FIRST_FOLDER", first_folder, 1);
  become_fairwing("--as-libfuzzer", argc, argv);
  fprintf(
      stderr,
      "ERROR: %s needs Fairwing to fuzz, and the one that built it is gone. Run `pip install .` "
      "in a checkout of Fairwing, and put the fairwing command on PATH. Files can be replayed "
      "without it.\n",
      argv[0]);
  fw_exit(1);
}
