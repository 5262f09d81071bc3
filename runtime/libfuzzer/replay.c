#include "replay.h"
#include "../faults/faults.h"
#include "../faults/sanitizers.h"
#include "../faults/stacks.h"
#include "flags.h"
#include "reports.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { TICKS_PER_SECOND = 20, TICKS_FOR_A_STACK = 5, TICKS_FOR_A_REPORT = 30 * TICKS_PER_SECOND };

static pthread_t replaying_thread;
static volatile unsigned long replays_begun;

static void wait_a_tick(void) { usleep(1000000 / TICKS_PER_SECOND); }

static bool peaked_over_limit(void) {
  char text[2048] = "";
  int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  const char *line = read(file, text, sizeof text - 1) > 0 ? strstr(text, "VmHWM:") : NULL;
  close(file);
  return line && fw_libfuzzer.rss_limit_mb > 0 && atol(line + 6) >> 10 > fw_libfuzzer.rss_limit_mb;
}

// Counts ticks and not the clock, so that time at a breakpoint is no timeout.
static void *watch_limits(void *unused) {
  unsigned long seen = 0;
  for (long ticks = 0; !fw_libfuzzer.passed_limit; wait_a_tick()) {
    ticks = fw_reporter.replaying_pid && seen == replays_begun ? ticks + 1 : 0;
    seen = replays_begun;
    if (fw_libfuzzer.timeout_seconds > 0 && ticks > fw_libfuzzer.timeout_seconds * TICKS_PER_SECOND)
      fw_libfuzzer.passed_limit = FW_END_TIMEOUT;
    else if (peaked_over_limit())
      fw_libfuzzer.passed_limit = FW_END_MEMORY;
  }
  if (!fw_libfuzzer.is_reporting) pthread_kill(replaying_thread, SIGXCPU);
  for (int tick = 0; tick < (fw_libfuzzer.is_reporting ? TICKS_FOR_A_REPORT : TICKS_FOR_A_STACK);
       tick++)
    wait_a_tick();
  fw_reporter.end(fw_libfuzzer.passed_limit, 0, 0); // the target blocks the signal
  return unused;
}

static void start_watching(void) {
  sigset_t all, before; // the target's signals must not land on this thread
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  replaying_thread = pthread_self();
  pthread_t watcher;
  if (!pthread_create(&watcher, NULL, watch_limits, NULL)) pthread_detach(watcher);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

// NULL if it cannot be read, or is too long.
static uint8_t *read_whole(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  if (!file) return NULL;
  uint8_t *data = NULL;
  size_t capacity = *size = 0;
  while (*size == capacity && *size <= FW_MAX_INPUT_BYTES) { // it may be a pipe, which has no size
    data = realloc(data, capacity = MIN(2 * capacity + 4096, FW_MAX_INPUT_BYTES + 1));
    *size += fread(data + *size, 1, capacity - *size, file);
  }
  bool is_whole = !ferror(file) && *size <= FW_MAX_INPUT_BYTES;
  fclose(file);
  if (!is_whole) free(data);
  return is_whole ? data : NULL;
}

static void run_once(fw_harness harness, const uint8_t *data, size_t size) {
  uint8_t *block = fw_allocate(size);
  const uint8_t *copy = block ? memcpy(block, data, size) : data;
  pid_t pid = getpid();
  replays_begun++;
  fw_reporter.replaying_pid = pid;
  if (fw_has_sanitizer) fw_enter_target(copy, size);
  harness(copy, size);
  if (getpid() != pid) fw_exit(0);
  if (*fw_reporter.replay_status) fw_exit(*fw_reporter.replay_status);
  bool kept_memory = fw_has_sanitizer && fw_leave_target();
  fw_reporter.replaying_pid = 0;
  fw_check_input(data, copy, size);
  fw_release(block);
  if (kept_memory && fw_libfuzzer.detects_leaks) fw_check_leaks();
}

static long milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int fw_replay(char **argv, char **files, int count, fw_harness harness) {
  long runs = MAX(1, fw_flag(argv, "runs", 1)), max_length = fw_flag(argv, "max_len", 0);
  fw_reporter.replay_status =
      mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (fw_reporter.replay_status == MAP_FAILED) fw_give_up("fairwing: cannot map a page");
  fw_meet_sanitizers();
  start_watching();
  fw_say("%s: Running %d inputs %ld time(s) each.\n", argv[0], count, runs);
  for (char **path = files; path < files + count; path++) {
    size_t size;
    uint8_t *data = read_whole(*path, &size);
    if (!data) {
      fw_say("ERROR: %s is not a readable file of at most 64 MiB\n", *path);
      return 1;
    }
    if (max_length > 0) size = MIN(size, (size_t)max_length);
    fw_say("Running: %s\n", *path);
    long began = milliseconds();
    for (long run = 0; run < runs; run++) run_once(harness, data, size);
    if (peaked_over_limit()) fw_reporter.end(FW_END_MEMORY, 0, 0);
    fw_say("Executed %s in %ld ms\n", *path, milliseconds() - began);
    free(data);
  }
  return 0;
}
