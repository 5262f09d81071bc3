// Decides what a harness was started for.
#pragma once
#include "../runtime.h"

// All that a harness does once it is linked: serve a campaign, replay files, or start Fairwing.
int fw_drive(int *argc, char ***argv, fw_harness harness) LINKED_AS("drive");
