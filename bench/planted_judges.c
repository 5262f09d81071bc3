// The top of the file of judges, to which the build adds one function for each missing check.
// Plain clang compiles it, whatever the engine: not all of them honour `no_sanitize`.

#include <stdlib.h>
#include <sys/mman.h>

void planted_bug(const char *name);

// Stands in for each fixed buffer, stack and table. The libraries' own limits keep what is written
// here under 10 MB. It is mapped so that neither ASan's heap nor the static data grows by it.
char *planted_room;
enum { ROOM_BYTES = 64 << 20 };

__attribute__((constructor)) static void map_room(void) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  planted_room = mmap(NULL, ROOM_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (planted_room == MAP_FAILED) abort();
}
