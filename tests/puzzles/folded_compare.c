// A comparison that no list of library functions would know: by hand, through pointers and calls.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) int fold(int letter) {
  return letter - 32 * ((unsigned)(letter - 'a') < 26);
}

__attribute__((noinline)) int same_word(const char *one, const char *other) {
  while (fold(*one) == fold(*other)) {
    if (!*one) return 1;
    one++, other++;
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char word[64] = {0};
  memcpy(word, data, size < sizeof word ? size : sizeof word - 1);
  if (same_word(word, "Quartz_Jackdaw_Sphinx_Vow")) abort();
  return 0;
}
