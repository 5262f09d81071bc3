// Each file in this folder is alone in its archive member, so the linker takes it only for a
// program that needs it. This one is for a harness, which has no main function.
#include "../runtime.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int __fairwing_run_driver(int *argc, char ***argv, fw_harness harness);

EXPORTED int main(int argc, char **argv) {
  return __fairwing_run_driver(&argc, &argv, LLVMFuzzerTestOneInput);
}
