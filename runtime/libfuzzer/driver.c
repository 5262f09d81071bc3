#include "driver.h"
#include "../faults/faults.h"
#include "../mutate/custom.h"
#include "../worker/serve.h"
#include "flags.h"
#include "replay.h"
#include "reports.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

OPTIONAL int LLVMFuzzerInitialize(int *argc, char ***argv);
OPTIONAL size_t LLVMFuzzerCustomMutator(uint8_t *, size_t, size_t, unsigned);
OPTIONAL size_t LLVMFuzzerCustomCrossOver(const uint8_t *, size_t, const uint8_t *, size_t,
                                          uint8_t *, size_t, unsigned);
extern __attribute__((weak)) const char __fairwing_command[]; // the Fairwing that linked this

// The paths on the command line, if there are some and all are there and are not folders.
static int list_files(char **argv, char **files) {
  int count = 0;
  for (char **word = argv + 1; *word && strcmp(*word, "-ignore_remaining_args=1"); word++) {
    struct stat status;
    if (**word == '-') continue;
    if (stat(*word, &status) || S_ISDIR(status.st_mode)) return 0;
    files[count++] = *word;
  }
  return count;
}

// As the process got them, before its main or LLVMFuzzerInitialize changed any.
static int read_first_arguments(char ***words) {
  FILE *file = fopen("/proc/self/cmdline", "r");
  int count = 0;
  char *word = NULL;
  for (size_t size = 0; file && getdelim(&word, &size, 0, file) > 0; word = NULL, size = 0) {
    *words = realloc(*words, (size_t)(count + 1) * sizeof word);
    (*words)[count++] = word;
  }
  if (file) fclose(file);
  return count;
}

// Becomes: fairwing --as-libfuzzer EXECUTABLE COUNT FIRST_ARGUMENTS... ARGUMENTS...
static _Noreturn void start_fairwing(int argc, char **argv) {
  char **first = NULL, number[16];
  int count = read_first_arguments(&first);
  snprintf(number, sizeof number, "%d", count);
  char **command = calloc((size_t)(4 + count + argc + 1), sizeof *command);
  command[0] = "fairwing", command[1] = "--as-libfuzzer";
  command[2] = realpath("/proc/self/exe", NULL), command[3] = number;
  for (int i = 0; i < count; i++) command[4 + i] = first[i];
  for (int i = 1; i < argc; i++) command[3 + count + i] = argv[i];
  fflush(NULL);
  if (__fairwing_command) execv(__fairwing_command, command);
  execvp(command[0], command);
  fprintf(
      stderr,
      "ERROR: %s needs Fairwing to fuzz, and the one that built it is gone. Run `pip install .` "
      "in a checkout of Fairwing, and put the fairwing command on PATH. Files can be replayed "
      "without it.\n",
      argv[0]);
  fw_exit(1);
}

int fw_drive(int *argc, char ***given, fw_harness harness) {
  if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(argc, given);
  // An ended copy: the target may have changed the count alone.
  char **argv =
      memcpy(calloc((size_t)*argc + 1, sizeof *argv), *given, (size_t)*argc * sizeof *argv);
  if (fw_shared && fw_shared->feed == FW_FEED_CALL) {
    if (fw_shared->as_libfuzzer) fw_report_as_libfuzzer(argv);
    fw_custom = (struct fw_custom){LLVMFuzzerCustomMutator, LLVMFuzzerCustomCrossOver};
    fw_watch_faults();
    fw_serve(harness);
  }
  char **files = calloc((size_t)*argc + 1, sizeof *files);
  int count = list_files(argv, files), status = 0;
  if (fw_shared) { // run as a whole program, whose worker watches for faults already
    status = fw_replay(argv, files, count, harness);
  } else if (count && !fw_flag(argv, "minimize_crash", 0) && !fw_flag(argv, "cleanse_crash", 0) &&
             !fw_flag(argv, "merge", 0) && !fw_flag(argv, "help", 0)) {
    fw_report_as_libfuzzer(argv);
    fw_watch_faults();
    status = fw_replay(argv, files, count, harness);
  } else {
    start_fairwing(*argc, argv);
  }
  free(files), free(argv);
  return status;
}
