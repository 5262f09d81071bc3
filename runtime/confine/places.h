// The folders in which a target may write, and what becomes of what it writes there.
#pragma once
#include "orders.h"

enum zone {
  FOREIGN,  // it may not write
  ABSORBED, // an overlay takes the writes
  WRITABLE, // they are real, and they stay
  PRIVATE,  // they are real, in a folder that is ours to empty
  SHARED,   // a real temporary folder: it may use new names, which are removed at the end
};

struct place {
  const char *path;
  enum zone zone;
  int folder; // that holds its leftovers: an overlay's upper one, or a private place itself
  int lower;  // what an overlay covers
};

extern struct place *places;
extern size_t place_count;

struct place *add_place(const char *path, enum zone zone);
// The innermost that holds this path, which has no links or dots. Never NULL.
const struct place *place_of(const char *path);
// What follows the folder, with no slash in front. NULL if the path is not in it.
const char *inside(const char *folder, const char *path);
