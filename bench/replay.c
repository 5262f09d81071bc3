// Runs a harness on each file named on standard input, for llvm-cov. Prints how many failed.
//
// Inputs run in a child, which writes its counts only if it reaches the end. When an input
// crashes or hangs, those before it are run again without it. A failed input thus adds nothing:
// llvm-cov derives some counts by subtraction, and half a run would make up branches.
// LLVM_PROFILE_FILE must contain %m, so that the children's counts add up.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

// Both are above the engines' limits (1 s, 2 GiB), so that what an engine kept is replayed.
enum { TIMEOUT_SECONDS = 3 };
static const rlim_t MEMORY_BYTES = (rlim_t)4 << 30;

static char **paths;
static volatile size_t *current; // shared with the child: the input that it is running

static void fail(const char *what) {
  perror(what);
  _exit(2);
}

static size_t read_paths(void) {
  size_t count = 0, capacity = 0, line_capacity = 0;
  char *line = NULL;
  while (getline(&line, &line_capacity, stdin) > 0) {
    if (count == capacity) {
      capacity = capacity * 2 + 1024;
      paths = realloc(paths, capacity * sizeof *paths);
    }
    if (!paths || !(paths[count++] = strndup(line, strcspn(line, "\n")))) fail("reading paths");
  }
  free(line);
  return count;
}

static void run_file(const char *path) {
  struct stat status;
  FILE *file = fopen(path, "rb");
  if (!file || fstat(fileno(file), &status) != 0) fail(path);
  size_t size = (size_t)status.st_size;
  uint8_t *data = malloc(size ? size : 1);
  if (!data || fread(data, 1, size, file) != size) fail(path);
  fclose(file);
  alarm(TIMEOUT_SECONDS);
  LLVMFuzzerTestOneInput(data, size);
  alarm(0);
  free(data);
}

// Runs [begin, end) in a child. Returns the index of the input that killed it, or `end`.
static size_t run_in_child(size_t begin, size_t end) {
  *current = begin;
  pid_t child = fork();
  if (child < 0) fail("fork");
  if (child == 0) {
    for (; *current < end; ++*current) run_file(paths[*current]);
    exit(0);
  }
  int status;
  if (waitpid(child, &status, 0) < 0) fail("waitpid");
  if (WIFEXITED(status) && WEXITSTATUS(status) == 2) _exit(2);
  return *current;
}

// Returns the number of inputs in [begin, end) that failed.
static size_t replay(size_t begin, size_t end) {
  size_t failures = 0;
  while (begin < end) {
    size_t stopped = run_in_child(begin, end);
    if (stopped == end) break;
    failures += 1 + replay(begin, stopped);
    begin = stopped + 1;
  }
  return failures;
}

int main(int argc, char **argv) {
  setrlimit(RLIMIT_AS, &(struct rlimit){MEMORY_BYTES, MEMORY_BYTES});
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  current = mmap(NULL, sizeof *current, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (current == MAP_FAILED) fail("mmap");
  if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&argc, &argv);
  size_t count = read_paths();
  printf("%zu\n", replay(0, count));
  return 0;
}
