// The failures that no sanitizer reports.
#pragma once
#include "../runtime.h"
#include <signal.h>

// Prints a stack on a fatal signal that no sanitizer handles, and on exit() in the harness.
void fw_watch_faults(void);

// Sends reports to a copy of standard error, which the target may silence or close.
void fw_protect_reports(void);

// Of any kind, even one that does not watch memory.
bool fw_links_sanitizer(void);

// A sanitizer is printing a report. If it then goes on, the execution fails at its end.
void fw_note_report(void) LINKED_AS("note_report");

// Prints who is ending the process, if that is the harness.
void fw_note_exit(uintptr_t caller) LINKED_AS("note_exit");

// From now on, an exit is an abort.
void fw_note_terminating(void) LINKED_AS("note_terminating");

// As sigaction, for the target. A handler of a fault that then exits does not hide the fault.
int fw_set_action(int number, const struct sigaction *wanted, struct sigaction *before)
    LINKED_AS("set_action");

// Fails the execution if the harness has changed its copy of the input.
void fw_check_input(const uint8_t *input, const uint8_t *copy, size_t size);

// Ends this process for what a forked child of the target, or a sanitizer, has reported.
void fw_share_childs_fate(void);
