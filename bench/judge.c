// Runs a harness once on each file named on standard input, and answers with a line for each:
// "passed", "crashed" or "hung".
//
// Every range check of the library has a switch. The file that is the one argument holds a word
// for each check, by which the caller sets the switch, and then one that says when it was violated.

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

enum { REMOVED, WATCHED, RESTORED };
enum { TIMEOUT_SECONDS = 1, JUDGE_FAILED = 99 };

uint32_t *judge_switches;
static uint32_t *violated_as; // 1 for the first check that a run violates, 2 for the next

int judge_violated(int check) {
  static uint32_t violations;
  if (!violated_as[check]) violated_as[check] = ++violations;
  return judge_switches[check] == RESTORED;
}

// Memory that runs out or leaks is left aside, since engines differ in whether it is a failure.
const char *__asan_default_options(void) {
  return "detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=2048:handle_segv=0:"
         "handle_sigbus=0:handle_sigfpe=0:symbolize=0";
}

void __asan_on_error(void) { _exit(1); }

static void fail(const char *what) {
  perror(what);
  _exit(JUDGE_FAILED);
}

static void run_file(const char *path) {
  struct stat status;
  int file = open(path, O_RDONLY);
  if (file < 0 || fstat(file, &status) != 0) fail(path);
  uint8_t *data = malloc((size_t)status.st_size);
  if (read(file, data, (size_t)status.st_size) != status.st_size) fail(path);
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  alarm(TIMEOUT_SECONDS);
  LLVMFuzzerTestOneInput(data, (size_t)status.st_size);
  _exit(0);
}

int main(int argc, char **argv) {
  struct stat status;
  int shared = open(argv[1], O_RDWR);
  if (shared < 0 || fstat(shared, &status) != 0) fail(argv[1]);
  size_t size = (size_t)status.st_size;
  judge_switches = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
  if (judge_switches == MAP_FAILED) fail("mmap");
  violated_as = judge_switches + size / sizeof *judge_switches / 2;
  if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&argc, &argv);

  char path[4096];
  while (fgets(path, sizeof path, stdin)) {
    path[strcspn(path, "\n")] = 0;
    pid_t child = fork();
    if (child == 0) run_file(path);
    int ending;
    if (child < 0 || waitpid(child, &ending, 0) < 0) fail("fork");
    if (WIFEXITED(ending) && WEXITSTATUS(ending) == JUDGE_FAILED) return JUDGE_FAILED;
    int hung = WIFSIGNALED(ending) && WTERMSIG(ending) == SIGALRM;
    puts(hung ? "hung" : ending ? "crashed" : "passed");
    fflush(stdout);
  }
  return 0;
}
