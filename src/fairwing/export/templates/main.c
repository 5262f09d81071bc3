/* Written by `fairwing export`. Gives the harness each file that is named, in order. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

/* Only so that a harness with a custom mutator links. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most) {
  (void)data, (void)most;
  return size;
}

static void run(const char *path) {
  FILE *file = fopen(path, "rb");
  long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
  uint8_t *data = size < 0 ? NULL : malloc(size); /* no larger, so that any overflow shows */
  if (size < 0 || fseek(file, 0, SEEK_SET) || fread(data, 1, size, file) != (size_t)size) {
    perror(path);
    exit(2);
  }
  fclose(file);
  fprintf(stderr, "running %s\n", path);
  LLVMFuzzerTestOneInput(data, size);
  free(data);
}

int main(int argc, char **argv) {
  int count = 1;
  char *name[] = {argv[0], NULL}, **words = name;
  if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&count, &words);
  for (int at = 1; at < argc; at++) run(argv[at]);

  struct rusage usage;
  const char *limit = getenv("FUZZ_MEMORY_MB");
  if (limit && !getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss / 1024 > atol(limit)) {
    fprintf(stderr, "the inputs took over %s MB\n", limit);
    return 1;
  }
  fprintf(stderr, "every input has passed\n");
  return 0;
}
