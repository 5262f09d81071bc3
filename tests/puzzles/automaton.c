// A table drives the whole search: every input of one length takes the same edges.
#include <stdint.h>
#include <stdlib.h>

enum { ACCEPT = 77 };

// States are numbered out of order, so that comparing one with ACCEPT gives no gradient.
static const uint8_t next_state[128][256] = {
    [0]['w'] = 41,  [41][0x03] = 9, [9]['K'] = 113, [113][0xe1] = 26,    [26]['7'] = 90,
    [90]['}'] = 58, [58][0x9c] = 3, [3]['q'] = 101, [101][0x1f] = 34,    [34]['Z'] = 120,
    [120]['#'] = 6, [6][0xb7] = 83, [83]['e'] = 19, [19][0x5c] = ACCEPT,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint8_t state = 0;
  for (size_t i = 0; i < size; i++) state = next_state[state][data[i]];
  if (state == ACCEPT) abort();
  return 0;
}
