// A line that sscanf takes apart, with a word that only its format has, and a hexadecimal number.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char line[80] = {0}, name[8];
  unsigned mode;
  memcpy(line, data, size < 79 ? size : 79);
  if (sscanf(line, "MOUNTPOINT <%7[a-z]> mode=%x", name, &mode) == 2 && mode == 0x5eb1c0d) abort();
  return 0;
}
