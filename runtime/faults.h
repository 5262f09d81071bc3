// The failures that no sanitizer reports.
#pragma once
#include "runtime.h"

// Prints a stack on a fatal signal that no sanitizer handles, and on exit() in the harness.
void fw_watch_faults(void);

// Sends reports to a copy of standard error, which the target may silence or close.
void fw_protect_reports(void);

// Ends this process as a forked child of the target has ended.
void fw_share_childs_fate(void);
