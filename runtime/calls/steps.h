// Tells a replay which calls were made, for fairwing/library/steps.py to read.
#pragma once
#include "arguments.h"
#include "objects.h"

void fw_tell_of_input(void);
// `call` is NULL for one that tidies up. `turns` is 0 for one within another's loop.
void fw_tell_of_step(uint32_t step, const struct fw_function *function, const struct fw_call *call,
                     uint32_t turns, const struct fw_argument *arguments,
                     const struct fw_span *spans, struct fw_object *const *chosen);
void fw_tell_of_return(uint32_t step, bool has_succeeded);
