// Joins instrumented modules to a campaign as they are loaded.
#pragma once

// Maps every module, present and future, onto the shared memory behind `descriptor`.
void fw_attach_modules(int descriptor);

// For a worker that only checks inputs. Edges are still counted, to show where a hang loops.
void fw_silence_probes(void);
