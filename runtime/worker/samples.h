// Sets aside the inputs that the campaign is to run through its checking builds.
#pragma once
#include "../runtime.h"

static inline bool fw_is_sampling(void) {
  return fw_shared->samples.is_on && !fw_shared->request.observe_only;
}

// False once the batch has to end, so that its samples are checked.
bool fw_samples_have_room(void);

// Before the first run of each input.
void fw_begin_input(void);

// Before every run. Only the history can name an input that corrupted memory and was not sampled.
void fw_add_to_history(void);

// The input that has just run. A second call does nothing.
void fw_sample_input(void);

// The same, for an input that becomes the parent.
void fw_sample_as_parent(void);

// The same if the allowances stretch to it, by how novel the edges of the last scan were.
void fw_sample_by_novelty(void);
