// libFuzzer's limits, reports and exit statuses, for a harness that is run with its command line.
#pragma once
#include "../faults/reporter.h"

struct fw_libfuzzer {
  bool detects_leaks;
  long error_status, timeout_status, timeout_seconds, rss_limit_mb; // a limit of 0 is none
  volatile enum fw_ending passed_limit;                             // in a replay
  volatile bool is_reporting;
};
extern struct fw_libfuzzer fw_libfuzzer;

// Reads the flags, and becomes the reporter.
void fw_report_as_libfuzzer(char **argv);
