#include "places.h"
#include <stdlib.h>
#include <string.h>

struct place *places;
size_t place_count;

struct place *add_place(const char *path, enum zone zone) {
  if (!(places = realloc(places, (place_count + 1) * sizeof *places))) abort();
  places[place_count] = (struct place){path, zone, -1, -1};
  return &places[place_count++];
}

const char *inside(const char *folder, const char *path) {
  const size_t length = folder[1] ? strlen(folder) : 0;
  if (strncmp(folder, path, length) || (path[length] && path[length] != '/')) return NULL;
  return path + length + (path[length] == '/');
}

const struct place *place_of(const char *path) {
  static const struct place elsewhere = {"", FOREIGN, -1, -1};
  const struct place *best = &elsewhere;
  for (const struct place *each = places; each < places + place_count; each++)
    if (inside(each->path, path) && strlen(each->path) >= strlen(best->path)) best = each;
  return best;
}
