// Judges a call that would change a file.
#pragma once
#include "calls.h"
#include "paths.h"

extern bool has_written; // in a place that is tidied; whoever tidies clears it

struct verdict judge_file_call(const struct call *call);
// Of a new socket or FIFO, which then counts as the target's own. Returns 0 or an error.
int judge_new_service(const struct file *file);
// Of a socket or FIFO that exists.
bool may_reach(const struct file *file);
