// The worker stays behind before main, and mutates. Its harness is: feed the input, fork, and wait.
#include "program.h"
#include "../coverage/comparison_log.h"
#include "../coverage/edges.h"
#include "../coverage/extremes.h"
#include "../coverage/hooks.h"
#include "../coverage/operand_log.h"
#include "../coverage/probes.h"
#include "../faults/faults.h"
#include "../faults/sanitizers.h"
#include "judged.h"
#include "rewinder.h"
#include "serve.h"
#include "tidying.h"
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Each is there only if the program uses the macro.
__attribute__((weak)) void __fairwing_afl_init(void);
extern __attribute__((weak)) uint8_t fw_afl_buffer[];

// Tells the campaign, before it starts the file, that it has a fork server and what that speaks.
__attribute__((used,
               section("__fairwing_program"))) static const volatile uint32_t program_protocol =
    FW_LAYOUT;

enum { RUNS_PER_AUDIT = 256 };

static struct {
  uint16_t *cell_marks;  // for this execution
  volatile bool resting; // in __AFL_LOOP, between two inputs
  bool has_forked;
  bool needs_forks; // the program cannot be rewound
} WHOLE_PAGES turn;

static jmp_buf back_to_program;
static pid_t program; // 0: none is alive
static bool is_the_program, is_rewound, forks_early;
static struct sigaction programs_child_action;

static void share_with_children(void *pages, size_t size) {
  if (mmap(pages, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
      MAP_FAILED)
    fw_give_up("fairwing: cannot share memory with the program");
}

static void replace_standard_input(void) {
  int file = memfd_create("input", 0);
  if (dup2(file, STDIN_FILENO) < 0)
    fw_give_up("fairwing: cannot make the program's standard input");
  if (file != STDIN_FILENO) close(file);
}

static bool has_buffer(void) { return fw_afl_buffer && fw_shared->feed == FW_FEED_STDIN; }

static int open_input(void) {
  return (int)syscall(SYS_openat, AT_FDCWD, fw_shared->input_path,
                      FW_OWN_CALL(O_WRONLY | O_CREAT | O_NOFOLLOW), 0600);
}

// A file is opened each time, as the program may remove or replace it.
static void feed(void) {
  if (!program) fw_tidy_if_needed();
  if (has_buffer()) return;
  const uint8_t *data = fw_shared->input;
  const size_t size = fw_shared->progress.input_size;
  bool is_file = fw_shared->feed == FW_FEED_FILE;
  int file = is_file ? open_input() : STDIN_FILENO;
  if (file < 0 && !unlink(fw_shared->input_path)) // the program made it read-only, or a link
    file = open_input();
  if (file < 0 || pwrite(file, data, size, 0) != (ssize_t)size || ftruncate(file, (off_t)size))
    fw_give_up("fairwing: cannot write the program's input");
  if (is_file)
    close(file);
  else
    lseek(file, 0, SEEK_SET);
}

// A sanitizer has too much memory, and a verdict has to come from a real fork.
static bool may_rewind(void) {
  return fw_shared->forks_before_rewinding && !turn.needs_forks && !fw_shared->is_replayer &&
         !fw_shared->oracles.wants_results && !fw_links_sanitizer();
}

// Code that has run by now is a handler from pthread_atfork, which only a fork calls.
static void become_forked_program(void) {
  if (may_rewind() && !turn.has_forked && fw_hash_edges()) turn.needs_forks = true;
  turn.has_forked = true;
  _longjmp(back_to_program, 1);
}

// Returns the status that it has ended with, or stopped with between two inputs.
static int run_forked(void) {
  if (program)
    fw_signal_own(program, SIGCONT);
  else if (!(program = fork()))
    become_forked_program();
  if (program < 0) fw_give_up("fairwing: cannot fork the program");
  fw_shared->program_pid = program;
  int status = 0;
  while (waitpid(program, &status, WUNTRACED) < 0 ? errno == EINTR
                                                  : WIFSTOPPED(status) && !turn.resting) {
  }
  if (!WIFSTOPPED(status)) fw_shared->program_pid = program = 0;
  return status;
}

static void become_rewound_program(void) {
  is_rewound = true;
  _longjmp(back_to_program, 1);
}

static bool has_failed(int status) {
  return WIFSIGNALED(status) || fw_shared->progress.child_signal;
}

static void start_over(void) {
  fw_take_edges(NULL);
  feed();
  fw_shared->progress.executions++;
}

// It takes up to two more runs, which would double the comparison log.
static bool may_audit(void) {
  return fw_shared->progress.executions + 2 <= fw_shared->request.max_executions &&
         !fw_wants_comparison_log();
}

// Runs the input both ways, since no snapshot holds all that a program might notice.
static int run_audited(void) {
  int forked = run_forked(), rewound;
  if (has_failed(forked) || turn.needs_forks) return forked;
  const uint64_t forked_edges = fw_hash_edges();
  start_over();
  if (fw_run_rewound(become_rewound_program, &rewound)) {
    bool is_alike = !has_failed(rewound) && rewound == forked && fw_hash_edges() == forked_edges;
    if (is_alike || fw_shared->progress.child_signal == SIGXCPU) return rewound;
  }
  turn.needs_forks = true, fw_shared->progress.child_signal = 0;
  start_over();
  return run_forked();
}

static int run_either_way(void) {
  static uint64_t runs, next_audit = 1;
  if (!may_rewind() || ++runs <= fw_shared->forks_before_rewinding) return run_forked();
  const uint64_t number = runs - fw_shared->forks_before_rewinding;
  if (number >= next_audit && may_audit()) {
    next_audit = number + MIN(number, RUNS_PER_AUDIT);
    return run_audited();
  }
  int status;
  if (!fw_run_rewound(become_rewound_program, &status)) return run_forked();
  if (!has_failed(status) || fw_shared->progress.child_signal == SIGXCPU) return status;
  // A failure is believed only from a fork, which is not counted as another execution.
  fw_shared->progress.child_signal = 0;
  fw_take_edges(NULL);
  feed();
  status = run_forked();
  turn.needs_forks |= !has_failed(status);
  return status;
}

static int run_program(const uint8_t *data, size_t size) {
  (void)data, (void)size; // they are in `fw_shared`
  feed();
  turn.cell_marks = fw_cell_marks, turn.resting = false;
  int status = run_either_way();
  if (WIFSIGNALED(status)) fw_shared->progress.child_signal = (uint8_t)WTERMSIG(status);
  fw_record_program_result(status);
  if (fw_shared->feed == FW_FEED_STDIN && !fw_shared->stdin_was_read &&
      (has_buffer() || lseek(STDIN_FILENO, 0, SEEK_CUR) > 0))
    fw_shared->stdin_was_read = 1;
  if (fw_shared->progress.child_signal) fw_share_childs_fate();
  return 0;
}

static void take_turn(void) {
  fw_use_cell_marks(turn.cell_marks);
  __fairwing_stack_top = (uintptr_t)__builtin_frame_address(0);
  if (fw_afl_buffer) memcpy(fw_afl_buffer, fw_shared->input, fw_shared->progress.input_size);
}

void fw_serve_program(void) {
  if (!fw_shared || fw_shared->feed == FW_FEED_CALL || is_the_program || !program_protocol) return;
  if (_setjmp(back_to_program)) {
    is_the_program = true;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (programs_child_action.sa_handler != SIG_DFL)
      sigaction(SIGCHLD, &programs_child_action, NULL);
    take_turn();
    if (fw_has_sanitizer) fw_enter_target(fw_afl_buffer, fw_afl_buffer ? FW_MAX_INPUT_BYTES : 0);
    return;
  }
  share_with_children(&turn, sizeof turn);
  share_with_children(&fw_log, sizeof fw_log);
  share_with_children(&fw_climb, sizeof fw_climb);
  share_with_children(&fw_hooked, sizeof fw_hooked);
  if (fw_shared->feed == FW_FEED_STDIN) replace_standard_input();
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &programs_child_action);
  fflush(NULL); // or each process would print it again
  if (fw_shared->oracles.wants_results) fw_capture_standard_output();
  atexit(fw_gather_counters);
  if (!forks_early) fw_watch_faults();
  fw_serve(run_program);
}

void fw_serve_before_constructors(void) {
  forks_early = true;
  fw_join_campaign();
  fw_serve_program();
}

// The runtime is linked last, so the program's own constructors have run.
__attribute__((constructor)) static void serve_before_main(void) {
  if (forks_early) fw_watch_faults(); // it loads a library, for which it was too soon
  if (!__fairwing_afl_init) fw_serve_program();
}

EXPORTED int __fairwing_afl_loop(unsigned most_inputs) {
  static unsigned inputs;
  if (!inputs++) {
    fw_serve_program();                      // in case __AFL_INIT was not reached
    if (is_the_program) fw_take_edges(NULL); // start-up is no part of the first input
    turn.needs_forks = true;
    return 1;
  }
  if (!is_the_program || is_rewound || (most_inputs && inputs > most_inputs) ||
      (fw_shared->lifetime && inputs > fw_shared->lifetime))
    return 0;
  fw_gather_counters();
  turn.resting = true;
  fw_signal_own(getpid(), SIGSTOP);
  take_turn();
  if (fw_shared->feed == FW_FEED_STDIN) __fpurge(stdin), clearerr(stdin);
  return 1;
}
