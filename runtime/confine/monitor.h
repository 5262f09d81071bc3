// Stays outside the target, answers the calls that the filter holds up, and tidies on request.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

// Answers one call. False if the kernel could not take the answer.
bool answer_next_call(int listener);
// Until the first process ends, or this one is told to. Returns a wait status.
int monitor(pid_t first, int listener, int signals);
