/* Written by `fairwing export`. Usage: main INPUT... [-- ARGUMENT...]
   Gives the harness each input, in order. It is C89, to build under any project's flags. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);
__attribute__((weak)) size_t LLVMFuzzerMutate(unsigned char *data, size_t size, size_t most);

/* Only so that a harness with a custom mutator links. */
size_t LLVMFuzzerMutate(unsigned char *data, size_t size, size_t most) {
  (void)data, (void)most;
  return size;
}

static void run(FILE *file, const char *path) {
  long end = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
  size_t size = end < 0 ? 0 : (size_t)end;
  unsigned char *data = (unsigned char *)malloc(size); /* no larger, so that any overflow shows */
  unsigned char *copy = (unsigned char *)malloc(size);
  if (end < 0 || fseek(file, 0, SEEK_SET) || fread(data, 1, size, file) != size) {
    perror(path);
    exit(2);
  }
  fclose(file);
  memcpy(copy, data, size);
  fprintf(stderr, "running %s\n", path);
  LLVMFuzzerTestOneInput(data, size);
  if (memcmp(copy, data, size)) {
    fprintf(stderr, "the harness writes to its input\n");
    exit(1);
  }
  free(data);
  free(copy);
}

int main(int argc, char **argv) {
  static char **words; /* the harness may keep them */
  const char *limit = getenv("FUZZ_MEMORY_MB");
  struct rusage usage;
  int at, count = 1, inputs_end = 1;
  while (inputs_end < argc && strcmp(argv[inputs_end], "--")) inputs_end++;
  words = (char **)calloc((size_t)argc + 1, sizeof *words);
  words[0] = argv[0];
  for (at = inputs_end + 1; at < argc; at++) words[count++] = argv[at];
  if (LLVMFuzzerInitialize) {
    char **given = words;
    LLVMFuzzerInitialize(&count, &given);
  }
  for (at = 1; at < inputs_end; at++) {
    FILE *file = fopen(argv[at], "rb");
    if (!file) return perror(argv[at]), 2;
    run(file, argv[at]);
  }

  if (limit && !getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss / 1024 > atol(limit)) {
    fprintf(stderr, "the inputs took over %s MB\n", limit);
    return 1;
  }
  fprintf(stderr, "every input has passed\n");
  return 0;
}
