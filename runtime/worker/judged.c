#include "judged.h"
#include "../coverage/edges.h"
#include "../faults/injections.h"
#include "../faults/results.h"
#include "execute.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

void fw_run_for_result(uint32_t step) {
  struct fw_result *result = &fw_shared->oracles.results[step];
  fw_take_edges(NULL);
  fw_begin_result(result);
  fw_begin_injecting(&fw_shared->oracles.injections[fw_shared->steps[step].value]);
  fw_check();
  fw_result = NULL, fw_injection = NULL;
  result->path = fw_hash_counts();
  for (uint32_t i = 0; i < fw_shared->request.watched_count; i++)
    if (fw_shared->counters[fw_shared->watched_slots[i]])
      result->changes |= 1ull << fw_shared->watched_scores[i];
}

void fw_capture_standard_output(void) {
  const int file = memfd_create("output", 0);
  if (dup2(file, STDOUT_FILENO) < 0 || fcntl(STDOUT_FILENO, F_SETFL, O_APPEND))
    fw_give_up("fairwing: cannot capture the program's output");
  if (file != STDOUT_FILENO) close(file);
}

// Returns the new size.
static size_t without_path(char *text, size_t size, const char *path) {
  const size_t length = *path == '/' ? strlen(path) : 0;
  char *to = text, *from = text, *end = text + size;
  for (char *found; length && (found = memmem(from, (size_t)(end - from), path, length));) {
    to = (char *)memmove(to, from, (size_t)(found - from)) + (found - from);
    from = found + length;
  }
  return (size_t)((char *)memmove(to, from, (size_t)(end - from)) - text + (end - from));
}

void fw_record_program_result(int wait_status) {
  if (!fw_result) return;
  char ending[32];
  const int status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
  fw_record_result("", '!', ending,
                   (size_t)snprintf(ending, sizeof ending, "exits with %d", status));
  const size_t size = (size_t)MAX(0, lseek(STDOUT_FILENO, 0, SEEK_END));
  char *text = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_SHARED, STDOUT_FILENO, 0);
  if (text == MAP_FAILED) fw_give_up("fairwing: cannot read the program's output");
  // Each side of a comparison has these two paths to itself.
  size_t left = without_path(text, size, fw_shared->input_path);
  left = without_path(text, left, program_invocation_name);
  fw_record_result("prints", 's', text, left);
  munmap(text, size + 1);
  if (ftruncate(STDOUT_FILENO, 0)) fw_give_up("fairwing: cannot clear the program's output");
}
