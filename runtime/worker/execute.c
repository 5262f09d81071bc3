#include "execute.h"
#include "../coverage/comparison_log.h"
#include "../coverage/discard.h"
#include "../coverage/edges.h"
#include "../coverage/extremes.h"
#include "../coverage/hooks.h"
#include "../coverage/operand_log.h"
#include "../coverage/probes.h"
#include "../faults/faults.h"
#include "../faults/fence.h"
#include "../faults/reporter.h"
#include "../faults/sanitizers.h"
#include "../mutate/backoff.h"
#include "../mutate/checksums.h"
#include "../mutate/lengths.h"
#include "samples.h"
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// A batch ends early past these, so that the pages behind the traces stay few and warm.
enum { BATCH_TRACE_BYTES = 1 << 20, BATCH_TRACE_FEATURES = 1 << 18 };

static fw_harness test_one_input;
static bool takes_copy, in_forked_child;
static uint32_t trace_bytes_used, trace_features_used;

static void note_fork(void) { in_forked_child = true; }

void fw_begin_executing(fw_harness harness) {
  test_one_input = harness;
  takes_copy = fw_shared->feed == FW_FEED_CALL;
  pthread_atfork(NULL, NULL, note_fork);
  fw_choose_edge_scan();
  fw_back_off();
  fw_shared->history.count = 0;
  fw_recover_marks();
  fw_discard_coverage();
  fw_flush_hits();
}

void fw_begin_batch(void) {
  trace_bytes_used = trace_features_used = fw_shared->comparison_log.count = 0;
}

bool fw_batch_has_room(void) {
  const volatile struct fw_progress *progress = &fw_shared->progress;
  return progress->executions < fw_shared->request.max_executions && !progress->stop &&
         progress->trace_count < FW_MAX_TRACES && trace_bytes_used < BATCH_TRACE_BYTES &&
         trace_features_used < BATCH_TRACE_FEATURES &&
         fw_shared->comparison_log.count < FW_MAX_LOGGED_COMPARISONS / 2 &&
         (!fw_shared->samples.is_on || fw_samples_have_room());
}

enum { CHECKED_END_BYTES = 32 };

// The harness gets a block of exactly this size, so that a sanitizer sees a read one byte past it.
static int call_with_copy(const uint8_t *input, size_t size) {
  uint8_t *fenced = fw_fenced_block(size);
  uint8_t *block = fenced ? fenced : fw_allocate(size); // the harness's own malloc may fail
  const uint8_t *copy = block ? memcpy(block, input, size) : input;
  if (fw_has_sanitizer) fw_enter_target(copy, size);
  int result = test_one_input(copy, size);
  if (in_forked_child) fw_exit(0); // two processes must not both serve the batch
  if (fw_shared->progress.child_signal) fw_share_childs_fate();
  if (fw_has_sanitizer && fw_leave_target() &&
      fw_shared->progress.leak_checks < fw_shared->request.leak_checks) {
    fw_shared->progress.leak_checks++;
    fw_check_leaks();
  }
  // Havoc is spared all but the ends. Other requests run whatever it finds again.
  if (fw_shared->request.kind == FW_REQUEST_HAVOC && size > 2 * CHECKED_END_BYTES) {
    fw_check_input(input, copy, CHECKED_END_BYTES);
    const size_t last = size - CHECKED_END_BYTES;
    fw_check_input(input + last, copy + last, CHECKED_END_BYTES);
  } else {
    fw_check_input(input, copy, size);
  }
  if (!fenced) fw_release(block);
  return result;
}

// False if the harness rejected the input.
static __attribute__((noinline)) bool call_harness(void) {
  volatile struct fw_progress *progress = &fw_shared->progress;
  _Alignas(64) char anchor; // so that frames which a sanitizer aligns are always equally deep
  __fairwing_stack_top = (uintptr_t)&anchor;
  if (fw_shared->checksum_count) fw_watch_checksums();
  if (fw_shared->samples.is_on) fw_add_to_history();
  progress->executions++;
  progress->in_target = 1; // from here, as the allocator may trip over what the target corrupted
  int result =
      (takes_copy ? call_with_copy : test_one_input)(fw_shared->input, progress->input_size);
  progress->in_target = 0;
  __fairwing_stack_top = 0;
  fw_gather_counters();
  if (result != -1) return true;
  progress->rejected++;
  return false;
}

static float traced_seconds;

// Not the time of day, which a busy machine stretches. Not through libc, which a target may mock.
static double own_seconds(void) {
  struct timespec now = {0};
  syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool call_timed(void) {
  double began = own_seconds();
  bool accepted = call_harness();
  traced_seconds = (float)(own_seconds() - began);
  return accepted;
}

// True if the input has changed, and the run that showed its checksums is forgotten.
static bool was_mended(struct fw_mending *mending) {
  if (!fw_shared->wrong_sum_count || !fw_batch_has_room() ||
      !fw_mend_checksums(mending, fw_shared->input, fw_shared->progress.input_size))
    return false;
  fw_take_edges(NULL);
  fw_collect_marks(NULL, !fw_marks_are_open());
  return true;
}

static struct fw_features next_features(void) {
  return (struct fw_features){&fw_shared->trace_slots[trace_features_used],
                              &fw_shared->trace_scores[trace_features_used], 0};
}

static bool is_news(uint32_t slot, uint32_t score) {
  if (slot >= FW_FIRST_SITE_SLOT) return fw_mark_is_news(slot, score);
  return score > fw_shared->edge_limits[slot] && (fw_shared->guide & FW_GUIDE_EDGES);
}

static bool holds_news(const struct fw_features *features) {
  for (uint32_t i = 0; i < features->count; i++)
    if (is_news(features->slots[i], features->scores[i])) return true;
  return fw_is_broadest(features);
}

static void commit(const struct fw_features *features) {
  const uint8_t breadth = fw_breadth(features);
  for (uint32_t i = 0; i < features->count; i++) {
    if (features->slots[i] < FW_FIRST_SITE_SLOT)
      fw_commit_edge(features->slots[i], features->scores[i], breadth);
    else
      fw_commit_mark(features->slots[i], features->scores[i]);
  }
}

static void write_trace(const struct fw_trace *origin, const struct fw_features *features) {
  struct fw_progress *progress = &fw_shared->progress;
  struct fw_trace trace = *origin;
  trace.first_byte = trace_bytes_used, trace.size = progress->input_size;
  trace.first_feature = trace_features_used, trace.feature_count = features->count;
  for (uint32_t i = 0; i < features->count && features->slots[i] < FW_FIRST_SITE_SLOT; i++) {
    trace.edge_set =
        (trace.edge_set ^ trace.edge_set >> 32) * 0x9e3779b97f4a7c15 + features->slots[i] + 1;
    trace.edge_count++;
  }
  memcpy(&fw_shared->trace_bytes[trace_bytes_used], fw_shared->input, trace.size);
  trace_bytes_used += trace.size, trace_features_used += features->count;
  fw_shared->traces[progress->trace_count] = trace;
  fw_shared->trace_seconds[progress->trace_count] = traced_seconds, traced_seconds = 0;
  fw_copy_lengths(&fw_shared->trace_lengths[progress->trace_count], &fw_shared->input_lengths);
  __atomic_store_n(&progress->trace_count, progress->trace_count + 1, __ATOMIC_RELEASE);
}

// Marks rise only after the trace is whole, so a death in between loses nothing.
static void report(const struct fw_trace *origin, const struct fw_features *features) {
  fw_sample_input();
  write_trace(origin, features);
  commit(features);
}

static bool run_with_open_marks(struct fw_features *features, bool mends) {
  struct fw_mending mending = {0};
  bool accepted;
  fw_open_marks();
  do {
    fw_shared->observations.visits = fw_shared->observations.count = 0;
    accepted = call_timed();
  } while (mends && was_mended(&mending));
  fw_take_edges(features);
  fw_collect_marks(features, false);
  fw_close_marks();
  if (!fw_shared->request.observe_only)
    for (uint32_t i = 0; i < features->count && features->slots[i] < FW_FIRST_SITE_SLOT; i++)
      fw_shared->hits[features->slots[i]]++;
  return accepted;
}

void fw_execute_traced(const struct fw_trace *origin) {
  struct fw_features features = next_features();
  fw_begin_input();
  bool accepted = run_with_open_marks(&features, fw_shared->request.mends);
  fw_sample_input();
  if (fw_shared->request.report_all || (accepted && holds_news(&features)))
    report(origin, &features);
}

void fw_dry_run(const struct fw_trace *origin) {
  struct fw_features features = next_features(),
                     *wanted = fw_wants_comparison_log() ? NULL : &features;
  bool is_whole = fw_shared->request.kind == FW_REQUEST_TRACE;
  uint32_t earlier_logged = fw_shared->comparison_log.count;
  struct fw_mending mending = {0};
  fw_begin_input();
  do {
    fw_shared->comparison_log.count = earlier_logged;
    is_whole ? fw_open_marks() : fw_open_sites(fw_wants_comparison_log());
    wanted ? call_timed() : call_harness();
  } while (was_mended(&mending));
  fw_take_edges(wanted);
  fw_collect_marks(wanted, !is_whole);
  fw_close_marks();
  fw_sample_input();
  if (wanted) write_trace(origin, wanted);
}

void fw_check(void) {
  call_harness();
  fw_shared->raised_count = 0; // of the compiler's own hooks, which cannot be silenced
}

// `first` lists the edges and the data news of the run that was just made. It is reported as it
// is when no execution is left for a full trace, or when the news does not repeat: code that runs
// once in a process, or a flaky target. Either way the marks rise, or the trace would recur.
static void trace_and_report(const struct fw_trace *origin, struct fw_features *first) {
  struct fw_features full = {first->slots + first->count, first->scores + first->count, 0};
  traced_seconds = 0;
  if (fw_batch_has_room() && run_with_open_marks(&full, false) && holds_news(&full)) {
    memmove(first->slots, full.slots, full.count * sizeof *full.slots);
    memmove(first->scores, full.scores, full.count * sizeof *full.scores);
    first->count = full.count;
  }
  report(origin, first);
}

// Lowering a mark to zero makes its probe report again, however far the slot has got.
static void lower_watched(uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    if (fw_shared->watched_slots[i] >= FW_FIRST_SITE_SLOT)
      fw_shared->live[fw_shared->watched_slots[i]] = 0;
  fw_climb.height = 0, fw_climb.visits = (struct fw_visits){0};
}

static struct fw_verdict judge_watched(uint32_t count) {
  struct fw_verdict verdict = {.height = fw_climb.height, .visits = fw_climb.visits};
  uint32_t reached = 0;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t slot = fw_shared->watched_slots[i];
    bool is_edge = slot < FW_FIRST_SITE_SLOT;
    uint32_t score = is_edge ? fw_shared->counters[slot] : fw_shared->live[slot];
    reached += score >= fw_shared->watched_scores[i];
    if (i == 0 && !verdict.height) verdict.height = score;
    if (!is_edge && score < fw_shared->best[slot]) fw_shared->live[slot] = fw_shared->best[slot];
  }
  verdict.on_goal = fw_shared->request.watch_any ? reached > 0 : reached == count;
  return verdict;
}

// Now and then a mutant stays as it is, so that the code for a wrong checksum is tested too.
static bool call_mended(uint32_t position, bool accepted) {
  const struct fw_request *request = &fw_shared->request;
  if (request->kind == FW_REQUEST_HAVOC && fw_one_in(fw_shared->tuning.unmended_odds))
    return accepted;
  for (struct fw_mending mending = {.from = position}; was_mended(&mending);) {
    lower_watched(request->watched_count);
    accepted = call_harness();
  }
  return accepted;
}

struct fw_verdict fw_execute(const struct fw_trace *origin) {
  const struct fw_request *request = &fw_shared->request;
  struct fw_verdict verdict = {0};
  if (request->watched_count) lower_watched(request->watched_count);
  fw_begin_input();
  bool accepted = call_harness();
  if (fw_shared->wrong_sum_count) accepted = call_mended(origin->position, accepted);
  if (request->watched_count) verdict = judge_watched(request->watched_count);
  if (!accepted) verdict = (struct fw_verdict){0};

  bool edge_news = !request->observe_only && fw_scan_edges();
  if (fw_is_sampling()) fw_sample_by_novelty();
  if (request->observe_only || !accepted) {
    if (request->observe_only || edge_news) fw_take_edges(NULL);
    fw_collect_marks(NULL, true);
    return verdict;
  }
  if (!edge_news && !fw_shared->raised_count) return verdict;

  struct fw_features features = next_features();
  if (edge_news) fw_take_edges(&features);
  fw_collect_marks(&features, true);
  if (holds_news(&features))
    trace_and_report(origin, &features);
  else
    commit(&features); // edges that do not guide the search
  return verdict;
}

void fw_execute_logged(void) {
  fw_open_marks();
  struct fw_mending mending = {0};
  do {
    fw_begin_log();
    call_harness();
  } while (was_mended(&mending));
  fw_log.is_open = false;
  if (fw_shared->request.observe_only || fw_scan_edges()) fw_take_edges(NULL);
  fw_collect_marks(NULL, false);
  fw_close_marks();
}
