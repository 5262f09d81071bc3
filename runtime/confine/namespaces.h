// Gives this process, and so the target, a read-only copy of the mounts with overlays on top.
#pragma once
#include "places.h"

// Adds a place for each view that could be made. Gives up if the kernel refuses the namespaces.
void enter_namespaces(void);
// Lets writes through to what this path meant before. False if it cannot.
bool expose(const char *path, bool with_submounts);
// Puts a real socket or FIFO in place of the dead copy that an overlay shows.
void expose_from_below(const struct place *view, const char *path);
// After its upper folder has been changed behind its back.
void refresh(const struct place *view);
// Whether absorbed writes have taken half of the room that was left at `note_room`.
bool is_short_of_room(void);
void note_room(void);
