// The main function of a harness. It is alone in its archive member, so the linker takes it only
// for a program that has none.
#include "runtime.h"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak, visibility("default"))) int LLVMFuzzerInitialize(int *argc, char ***argv);

// Tells the campaign, before it starts the file, that this is a harness and what it speaks.
__attribute__((used, section("__fairwing_harness"))) static const volatile uint32_t protocol =
    FW_PROTOCOL_VERSION;

static bool replay(const char *path) {
  FILE *file = fopen(path, "rb");
  long length = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
  if (length < 0 || length > FW_MAX_INPUT_BYTES) {
    fprintf(stderr, "fairwing: %s is not a readable file of at most 64 MiB\n", path);
    if (file) fclose(file);
    return false;
  }
  rewind(file);
  uint8_t *data = malloc((size_t)length);
  size_t size = fread(data, 1, (size_t)length, file);
  fclose(file);
  fprintf(stderr, "Running: %s\n", path);
  LLVMFuzzerTestOneInput(data, size);
  free(data);
  return true;
}

__attribute__((visibility("default"))) int main(int argc, char **argv) {
  const char *variable = getenv("FAIRWING_WORKER");
  int descriptor = variable && protocol ? atoi(variable) : -1;
  if (descriptor >= 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // The campaign may have been killed before that took effect.
    const char *campaign = strchr(variable, ' ');
    if (!campaign || getppid() != atoi(campaign)) return 1;
    unsetenv("FAIRWING_WORKER"); // programs that the target starts are not workers
    fw_join_campaign(descriptor);
  }

  if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&argc, &argv);
  fw_watch_faults();
  if (descriptor >= 0) fw_serve(LLVMFuzzerTestOneInput);

  int replayed = 0;
  for (int i = 1; i < argc; i++) {
    if (argv[i][0] == '-') continue; // flags are for LLVMFuzzerInitialize
    if (!replay(argv[i])) return 2;
    replayed++;
  }
  if (!replayed)
    fprintf(stderr, "To fuzz:   fairwing fuzz %s\nTo replay: %s FILE...\n", argv[0], argv[0]);
  return replayed ? 0 : 2;
}
