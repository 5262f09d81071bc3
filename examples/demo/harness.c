// An ordinary libFuzzer harness.
#include "parser.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  run_commands(data, size);
  return 0;
}
