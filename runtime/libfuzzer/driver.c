#include "driver.h"
#include "../faults/faults.h"
#include "../mutate/custom.h"
#include "../worker/serve.h"
#include "flags.h"
#include "handover.h"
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

int fw_drive(int *argc, char ***given, fw_harness harness) {
  if (!fw_shared) fw_start_again_confined();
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
    fw_say_if_unconfined();
    fw_report_as_libfuzzer(argv);
    fw_watch_faults();
    status = fw_replay(argv, files, count, harness);
  } else {
    fw_hand_over(*argc, argv);
  }
  free(files), free(argv);
  return status;
}
