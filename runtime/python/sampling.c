// Notes where a worker is running, so that a library which takes its time can be named.
#include "bridge.h"

#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

enum { SAMPLES = 64, PERIOD_MICROSECONDS = 10000 }; // of the processor's time

static uintptr_t sampled_addresses[SAMPLES];
static volatile sig_atomic_t samples_taken;
static bool is_sampling;

static void note_address(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
  int at = samples_taken;
  if (at == SAMPLES) return;
#if defined(__x86_64__)
  sampled_addresses[at] = (uintptr_t)machine->gregs[REG_RIP];
#else
  sampled_addresses[at] = machine->pc;
#endif
  samples_taken = at + 1;
}

// Not at start-up, since a fork has no timers. A profiler of the target's own is left alone.
static void begin_sampling(void) {
  struct sigaction present, ours = {.sa_sigaction = note_address};
  ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  struct timeval period = {.tv_usec = PERIOD_MICROSECONDS};
  is_sampling = true;
  if (sigaction(SIGPROF, NULL, &present) || present.sa_handler != SIG_DFL) return;
  sigaction(SIGPROF, &ours, NULL);
  setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}

PyObject *fw_take_samples(void) {
  if (!is_sampling) begin_sampling();
  if (samples_taken < SAMPLES) return NULL;
  PyObject *samples = PyTuple_New(SAMPLES);
  for (int i = 0; samples && i < SAMPLES; i++)
    PyTuple_SetItem(samples, i, PyLong_FromSize_t(sampled_addresses[i]));
  samples_taken = 0;
  return samples;
}
