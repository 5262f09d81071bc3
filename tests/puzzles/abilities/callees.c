// Each of four calls reaches one of two functions, and the bug needs the rare one at all four. Both
// always run, and neither has a branch, so no edge or count tells the calls apart.
#include <stdint.h>
#include <stdlib.h>

#define UNSEEN __attribute__((no_sanitize("coverage"), noinline, aligned(16))) static
typedef unsigned (*step)(unsigned);

UNSEEN unsigned reset(unsigned level) { return 0 * level; }
UNSEEN unsigned advance(unsigned level) { return level + 1; }
UNSEEN step choose(uint8_t code) { return code == 0xa7 ? advance : reset; }
UNSEEN void finish(unsigned level) {
  if (level == 4) abort();
}
// So that a later call reaches the rare function only once the earlier ones have.
UNSEEN uint8_t gated(uint8_t code, unsigned level, unsigned wanted) {
  return level == wanted ? code : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 4) return 0;
  unsigned level = choose(data[0])(0);
  level = choose(gated(data[1] ^ 9, level, 1))(level);
  level = choose(gated(data[2] ^ 70, level, 2))(level);
  finish(choose(gated(~data[3], level, 3))(level));
  return 0;
}
