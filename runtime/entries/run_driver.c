// For every harness, including one whose own main function calls LLVMFuzzerRunDriver.
#include "../libfuzzer/driver.h"

// Tells the campaign, before it starts the file, that this is a harness and what it speaks.
__attribute__((used, section("__fairwing_harness"))) static const volatile uint32_t protocol =
    FW_LAYOUT;

int __fairwing_run_driver(int *argc, char ***argv, fw_harness harness) {
  return protocol ? fw_drive(argc, argv, harness) : 1; // reading it keeps it from being collected
}

OPTIONAL int LLVMFuzzerRunDriver(int *argc, char ***argv, fw_harness harness) {
  return __fairwing_run_driver(argc, argv, harness);
}
