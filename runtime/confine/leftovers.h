// Removes what inputs have written, so that the files are as the target's set-up left them.
#pragma once
#include "places.h"

// Whether the target may use this path in a real temporary folder. A new name becomes its own.
bool claim(const struct place *shared, const char *path, bool may_be_new);
// The first call only notes what is there.
void tidy(void);
bool has_too_many_claims(void);
// At the end: all that is real and was the target's own.
void remove_everything(void);
