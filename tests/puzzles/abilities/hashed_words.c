// A table of hashes is filled at start-up, so no input ever makes the target read the words.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const char *volatile verbs[] = {"calibrate", "self_destruct", "hibernate", "defrost"};
static uint64_t hashes[4];

static uint64_t hash(const void *text, size_t size) {
  uint64_t sum = 5381;
  for (const uint8_t *at = text; size--; at++) sum = (sum ^ sum >> 29) * 0x9e3779b97f4a7c15 + *at;
  return (sum ^ sum >> 31) * 0xbf58476d1ce4e5b9;
}

__attribute__((constructor)) static void fill(void) {
  for (int i = 0; i < 4; i++) hashes[i] = hash(verbs[i], strlen(verbs[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (hash(data, size) == hashes[1]) abort();
  return 0;
}
