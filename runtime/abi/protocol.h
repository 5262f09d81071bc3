// The memory that a campaign shares with one worker. Python reads this file through cffi, so it
// holds nothing but enums and plain structs. A harness built with any other text of it is refused.
#pragma once
#include <stdint.h>

enum {
  // Every feature is a slot and a score. Edges, comparison sites and static cells each have a
  // range of slots. Arrays are sparse, so unused capacity costs address space alone.
  FW_FIRST_SITE_SLOT = 0x800000,
  FW_FIRST_CELL_SLOT = 0x1000000,
  FW_MAX_SLOTS = 0x40000000,
  FW_SATURATED = 0x8000, // set in a score whose comparison came out equal; the rest is bits
  FW_RETIRED = 0xffff,   // the mark of a writable cell that was seen to change
  // An extreme's probe calls if its value has more bits than the low six of its mark say.
  FW_EXTREME_CLOSED = 63,

  FW_MAX_INPUT_BYTES = 0x4000000,
  FW_MAX_MODULES = 256,
  FW_MAX_PATH_BYTES = 4096,
  FW_MAX_RAISED = 0x400000,
  FW_MAX_STEPS = 0x10000,
  FW_MAX_WATCHED = 0x10000,
  FW_MAX_HOT = 64,
  FW_ONLY_HOT = 255, // as a climb's hot share: it changes the hot bytes, and no others
  FW_MAX_TRACES = 64,
  FW_MAX_TRACE_FEATURES = 0x2000000,
  FW_MAX_TRACE_BYTES = 0x8000000,
  FW_MAX_PIECES = 0x40000,
  FW_MAX_PIECE_BYTES = 0x8000000,
  FW_BACKOFF_SLOTS = 4096,
  FW_MAX_INGREDIENTS = 8,
  FW_MAX_LOGGED_COMPARISONS = 0x10000,
  FW_MAX_OBSERVED_SITES = 0x10000,
  FW_MAX_SIDE_BYTES = 64,
  FW_MAX_LENGTHS = 64, // of one input
  FW_MAX_CHECKSUMS = 16,
  FW_MAX_MUTED = 32,
  FW_MAX_WRONG_SUMS = 8, // that one run reports
  FW_PEAK_STEP = 64,     // a measured extreme scores this much for each eighth of a doubling
  FW_MAX_SAMPLES = 4096,
  FW_WHOLE_SAMPLE = 0x10000, // allowances and credits count in parts of this
  FW_CHECKED_HASHES = 0x100000,
  FW_HISTORY_INPUTS = 4096,
  FW_HISTORY_BYTES = 0x100000,
  // Python code is one module that grows with each import, so its slots are set aside at the start.
  FW_PYTHON_EDGES = 0x200000,
  FW_PYTHON_SITES = 0x200000,
  FW_PYTHON_CELLS = 0x400000,
  FW_PYTHON_TABLE_BYTES = 0x10000000,
  FW_CODE_BYTES_PER_BLOCK = 8,    // a call of a hook takes 4 or 5, so few blocks share a counter
  FW_MAX_FUNCTIONS = 0x4000,      // of an API or a package
  FW_MAX_INJECTIONS = 64,         // in one batch
  FW_MAX_RESULT_BYTES = 0x100000, // that are kept to be shown; the hash is of all
  FW_VARIABLE_SLOTS = 0x40000,    // local variables are numbered by a hash
  FW_MAX_FALLIBLE_CALLS = 4096,   // that one run lists
  FW_CONTEXT_FRAMES = 4,
  FW_CHOICES = 256, // a table of this many choices turns one random byte into a weighted pick
};

// Each byte of static data has one slot in each plane.
enum fw_plane { FW_PLANE_LOAD, FW_PLANE_COMPARE, FW_PLANE_REGION, FW_PLANES };

enum fw_guide {
  FW_GUIDE_EDGES = 1,
  FW_GUIDE_COUNTS = 2,
  FW_GUIDE_STATIC = 4,
  FW_GUIDE_SITES = 8,
  FW_GUIDE_EXTREMES = 16,
};

// fairwing/abi/feature_kinds.py describes them. Those from FW_SITE_INDEX on are extremes.
enum fw_site_kind {
  FW_SITE_COMPARISON,
  FW_SITE_CALLEE,
  FW_SITE_INDEX,
  FW_SITE_COPY,
  FW_SITE_ALLOCATION,
  FW_SITE_ARITHMETIC,
  FW_SITE_DEPTH,
};

// What a mask allows at a position. Insertion means "before this byte".
enum fw_permit { FW_MAY_OVERWRITE = 1, FW_MAY_DELETE = 2, FW_MAY_INSERT = 4, FW_MAY_ALL = 7 };

enum fw_request_kind {
  FW_REQUEST_RUN,     // trace each input that `steps` points at in `parent`
  FW_REQUEST_EDITS,   // apply each of `steps` to `parent`, and say whether the goal survived
  FW_REQUEST_HAVOC,   // mutate `parent` at random
  FW_REQUEST_EXIT,    // so that the target's buffers are flushed and its exit handlers run
  FW_REQUEST_CHECK,   // only run inputs as FW_REQUEST_RUN has them; it silences the probes for good
  FW_REQUEST_RESULTS, // the same, each with the injection that its step's value names; see
                      // fw_oracles
  // These take inputs as FW_REQUEST_RUN does, say something of each, and raise no mark.
  FW_REQUEST_TRACE,
  FW_REQUEST_PEAKS,      // a trace of edges and extremes alone, with the extremes finely scored
  FW_REQUEST_EQUALITIES, // a log of the equalities between two variables
  FW_REQUEST_QUANTITIES, // the same, with orders and extremes
};

enum fw_edit {
  FW_EDIT_FLIP,   // xor `size` bytes with the low byte of `value`
  FW_EDIT_WRITE,  // write the low `size` bytes of `value`, least significant first
  FW_EDIT_INSERT, // insert `size` copies of the low byte of `value`
  FW_EDIT_DELETE,
  FW_EDIT_CUT, // delete, and go on from the shorter input if the goal survived
};

// What a climb maximises on an integer comparison. Other slots are climbed by score.
enum fw_slope {
  FW_SLOPE_NONE,
  FW_SLOPE_SCORE,
  FW_SLOPE_LOW_BITS,
  FW_SLOPE_DISTANCE,
  FW_SLOPE_SECANT,    // no climb: it solves for one hot byte, with the others drawn at random
  FW_SLOPE_SOLVE,     // no climb: see worker/solve.h
  FW_SLOPE_UNCHANGED, // for edits, which then keep the goal if they leave its operands as they were
};

enum fw_mutation {
  FW_FLIP_BIT,
  FW_RANDOM_BYTE,
  FW_INTERESTING_INTEGER,
  FW_ADD_INTEGER,
  FW_DELETE_BLOCK,
  FW_CLONE_BLOCK,
  FW_COPY_BLOCK,
  FW_INSERT_RUN,
  FW_FILL_BLOCK,
  FW_INSERT_BYTE,
  FW_INSERT_PRINTABLE,
  FW_WRITE_PRINTABLE,
  FW_INSERT_TOKEN,
  FW_WRITE_TOKEN,
  FW_INSERT_WORD,
  FW_REPLACE_WORD,
  FW_DELETE_WORDS,
  FW_CHANGE_NUMBER,
  FW_INSERT_SLICE,
  FW_WRITE_SLICE,
  FW_INSERT_PHRASE,
  FW_REPLACE_PHRASE,
  FW_SPLICE,
  FW_GRAFT,
  FW_REPLACE_OPERAND,
  FW_COPY_FIELD,
  FW_REPEAT_RECORD,
  FW_TRUNCATE,
  FW_BREAK_LENGTH,
  FW_BOUNDARY_BYTE,
  FW_INSERT_CALL, // this and the rest are for an API
  FW_DELETE_CALL,
  FW_COPY_CALLS,
  FW_CHANGE_ARGUMENT,
  FW_MUTATIONS
};

// How an input's edges differ from those of the inputs that were checked. A pattern is which of 64
// neighbouring edges it takes, and a combination is all of its patterns together.
enum fw_novelty { FW_NEW_PATTERN, FW_NEW_COMBINATION, FW_FAMILIAR, FW_NOVELTIES };

// How an input reaches the target.
enum fw_feed { FW_FEED_CALL, FW_FEED_FILE, FW_FEED_STDIN };

// What a row of slots belongs to. A file may have a row of several kinds.
enum fw_module_kind {
  FW_MODULE_PROBES, // Fairwing's own
  FW_MODULE_PYTHON,
  FW_MODULE_BLOCKS,      // the compiler's hook in each block; edges are offsets in the code
  FW_MODULE_COMPARISONS, // the compiler's hooks at comparisons; sites are hashes of such offsets
  FW_MODULE_COUNTERS,    // clang's inline counters
  FW_MODULE_EXTRA,       // counters that the target keeps by hand
};

// Why an execution did not end as usual, where a wait status cannot say.
enum fw_ending {
  FW_END_UNKNOWN,
  FW_END_SIGNAL,
  FW_END_EXIT,
  FW_END_SANITIZER,
  FW_END_LEAK,
  FW_END_TIMEOUT, // this and the next are set by the campaign, before it signals
  FW_END_MEMORY,
  FW_END_HUGE_ALLOCATION,
  FW_END_OVERWROTE_INPUT,
  FW_END_IN_MUTATOR,
  FW_END_GAVE_UP,   // the system refused the worker something
  FW_END_EXCEPTION, // of Python; it ends the batch, and the worker lives on
};

// Written by the worker when an instrumented executable or library first appears. A row outlives
// the worker and any dlclose, so that its slots keep their meaning.
struct fw_module_row {
  char path[FW_MAX_PATH_BYTES];
  uint32_t first_edge, edge_count;
  uint32_t first_site, site_count;
  uint32_t first_cell, data_bytes; // slot = first_cell + plane * data_bytes + offset
  uint64_t data_address;           // of offset 0, as the ELF file gives it
};

struct fw_step {
  uint32_t edit; // unused by FW_REQUEST_RUN
  uint32_t position, size;
  uint32_t value;
};

// Written by the campaign before each batch.
struct fw_request {
  uint32_t kind;
  uint64_t random_seed;
  uint64_t max_executions; // every call of the harness counts
  uint32_t parent_size;
  uint32_t step_count;
  uint32_t watched_count; // 0: no goal
  uint8_t watch_any;      // 0: the goal is every watched feature; 1: any one of them
  uint8_t report_all;     // 1: every input that is run becomes a trace, new or not
  uint8_t observe_only;   // 1: leave marks and hit counts alone, and report no traces
  uint8_t mends;          // 1: even FW_REQUEST_RUN mends checksums, as all the others do
  uint8_t logs_values;    // 1: FW_REQUEST_RUN fills `observations`, and raises no site's mark
  uint32_t leak_checks;   // at most this many executions that keep memory are followed by a check
  uint8_t rests_stale_sites; // 1: their probes do not call in this batch
  uint8_t seeks_breadth;     // 1: an input is also reported for that; see coverage/edges.h
  // The rest is for FW_REQUEST_HAVOC.
  uint8_t masked;        // 0: `mask` is ignored
  uint8_t slope;         // not NONE: a mutant no worse on the first watched slot becomes the parent
  uint8_t hot_share;     // of 256 positions, how many are drawn near a hot one; see FW_ONLY_HOT
  uint32_t hot_count;    // 0: draw positions evenly
  uint32_t growth_limit; // bytes that insertions may grow an input to
  uint32_t length_limit; // bytes that an input may grow to when a comparison asks for it
  uint32_t operand_tries; // executions for replacing unsolved operands one by one, before havoc
  uint32_t hot[FW_MAX_HOT];
  uint8_t mutation_choices[FW_CHOICES];
  uint8_t depth_choices[FW_CHOICES]; // how many mutations to stack
};

// An input that raised a mark, with its full trace: edges in order, then data as first touched.
struct fw_trace {
  uint32_t first_byte, size;
  uint32_t first_feature, edge_count, feature_count;
  uint32_t step;     // which step made it; 0 in havoc
  uint32_t mutation; // one more than the last fw_mutation that made it; 0 outside havoc
  uint32_t position; // just past the last change
  uint64_t edge_set; // hash of the edges hit, without their counts
};

// Zeroed by the campaign before each batch, and valid at every moment, since a worker may die.
struct fw_progress {
  uint64_t executions;
  uint64_t mutants, mutants_on_goal;
  uint32_t steps_begun;
  uint32_t leak_checks;
  uint32_t trace_count; // raised only once the trace is whole
  uint32_t input_size;  // of `input`
  uint8_t in_target;    // 1 while the harness runs
  uint8_t child_signal; // that ended a process which the harness forked, or stands for a report
  uint8_t stop;         // set by the campaign to end the batch after this execution
  uint8_t has_hit_fence;
  uint8_t ending;    // an fw_ending
  uint32_t rejected; // executions for which the harness returned -1
};

// Byte strings that mutations copy from. The campaign appends; the worker only reads.
struct fw_pieces {
  uint32_t count;
  uint32_t offsets[FW_MAX_PIECES], sizes[FW_MAX_PIECES];
  uint8_t bytes[FW_MAX_PIECE_BYTES];
};

// An integer at `at` that was proved to grow and shrink with the bytes from `start` up to `end`.
struct fw_length {
  uint32_t at, width, is_big_endian, value;
  uint32_t start, end;
};

struct fw_lengths {
  uint32_t count;
  struct fw_length items[FW_MAX_LENGTHS];
};

// What one site saw in one step.
struct fw_logged_comparison {
  uint32_t slot, step;
  uint32_t visits, equal_visits;
  uint64_t sums[2]; // of each operand
};

// The operands of an equality that failed.
struct fw_mismatch {
  uint8_t sizes[2];
  uint8_t are_numbers; // 1: each is a little-endian integer of eight bytes
  uint8_t sides[2][FW_MAX_SIDE_BYTES];
};

// A site that compares a checksum, and how the stored side is written if it is a number.
struct fw_checksum {
  uint32_t slot;
  uint8_t stored_side;
  uint8_t size; // in bytes or digits
  uint8_t base; // 0: it is no text
  uint8_t is_big_endian, is_upper_case;
};

struct fw_wrong_sum {
  uint32_t checksum; // its index
  struct fw_mismatch mismatch;
};

struct fw_comparison_log {
  uint32_t count;
  uint32_t rows_by_slot[FW_FIRST_CELL_SLOT]; // a hint, which the row itself confirms
  struct fw_logged_comparison rows[FW_MAX_LOGGED_COMPARISONS];
  struct fw_mismatch mismatches[FW_MAX_LOGGED_COMPARISONS]; // the last of each row that had one
};

// What one site saw in one run.
struct fw_observed_site {
  uint32_t slot;
  uint32_t is_score;  // 1: it compares text, and its first operand stands for how much was equal
  double bounds[4];   // the least of each operand, and then the most
  uint64_t times[4];  // the visits to any site before each of those was first seen
  uint64_t last_time; // and before its own last visit
};

struct fw_observations {
  uint32_t count;
  uint64_t visits;
  uint32_t rows_by_slot[FW_FIRST_CELL_SLOT];           // a hint, which the row itself confirms
  struct fw_observed_site rows[FW_MAX_OBSERVED_SITES]; // in the order of first visits
};

// An input that is to be checked, and how far its batch had got.
struct fw_sample {
  uint64_t executions;
  uint32_t steps_begun, trace_count; // without its own trace
  uint32_t is_parent;                // 1: the rest of the batch went on from it
  uint32_t combination;              // its place in `combinations`
  uint32_t length_count;             // these follow its bytes
  uint32_t ingredient_count;
  uint16_t ingredients[FW_MAX_INGREDIENTS];
};

struct fw_samples {
  // Set by the campaign.
  uint8_t is_on;
  uint8_t is_fenced;                 // see faults/fence.h
  uint32_t allowances[FW_NOVELTIES]; // what each execution adds to each credit

  uint32_t credits[FW_NOVELTIES];
  uint32_t count, bytes_used; // the campaign zeroes these
  struct fw_sample items[FW_MAX_SAMPLES];
  struct fw_step steps[FW_MAX_SAMPLES]; // where each is in `bytes`
  uint8_t bytes[FW_MAX_INPUT_BYTES];
  uint16_t combinations[FW_CHECKED_HASHES], patterns[FW_CHECKED_HASHES]; // tags, by hash
};

// The last inputs of the present process. The arrays are rings, and no figure wraps round.
struct fw_history {
  uint64_t count, end;
  uint64_t starts[FW_HISTORY_INPUTS];
  uint32_t sizes[FW_HISTORY_INPUTS];
  uint8_t bytes[FW_HISTORY_BYTES];
};

// How the calls of each function of an API or a package have fared.
struct fw_call_counts {
  uint32_t attempts[FW_MAX_FUNCTIONS], successes[FW_MAX_FUNCTIONS];
};

// What is done to one run. All zeros is nothing.
struct fw_injection {
  // Fresh memory is set to the first fill, but some of it to the second: the variables below this
  // slot, so many blocks from the start of the run, and so many bytes of the block after those.
  uint8_t is_filled, fills[2];
  uint32_t second_variables, second_blocks, second_bytes;
  uint8_t shows_block; // 1: print the stack that allocates that last block

  uint8_t lists_calls;
  uint8_t fault_lasts;       // 1: every later call from the same instruction fails too
  uint32_t fault_occurrence; // among the calls in that context, from 0
  uint64_t fault_context;    // 0: nothing fails
};

// What came of one run.
struct fw_result {
  uint64_t hash;    // of all that the target said of its result
  uint64_t path;    // a hash of its edges and their counts
  uint64_t changes; // for each watched edge that it took, the bit that its score numbers
  uint32_t outcome; // a hash of the records of the form '!', which say how it ended
  uint32_t records, blocks;
  uint32_t shown_bytes; // the size of the block that `shows_block` means
  uint8_t is_void;      // 1: it cannot be compared
};

// A call that could be made to fail.
struct fw_fallible_call {
  uint64_t context;                    // a hash of the rest
  uint64_t callers[FW_CONTEXT_FRAMES]; // offsets in the executable, innermost first; 0: elsewhere
  char name[16];
};

struct fw_oracles {
  // Set by the campaign.
  uint8_t wants_results; // before the worker starts
  struct fw_injection injections[FW_MAX_INJECTIONS];

  struct fw_result results[FW_MAX_STEPS];
  // The rest is of the last run, whose edges also stay in `counters`.
  uint32_t record_bytes, call_count;
  uint8_t records[FW_MAX_RESULT_BYTES]; // each a form, a label, a NUL, a size of 4 bytes, and bytes
  struct fw_fallible_call calls[FW_MAX_FALLIBLE_CALLS];
};

// The thresholds and odds that decide what a worker spends its time on. fairwing/worker/tuning.py
// sets them, and gives the reason for each. Odds of n mean one time in n.
struct fw_tuning {
  uint32_t stale_batches;
  uint32_t visits_always_logged, cases_logged;
  uint32_t unsolved_operand_odds, places_per_operand;
  uint32_t logged_string_odds;
  uint32_t backoff_weight;
  uint32_t hopeless_failures;
  uint32_t crossover_odds, crossover_odds_with_mutator;
  uint32_t resizing_odds, sibling_odds;
  uint32_t mending_rounds, unmended_odds;
  uint32_t saved_samples;
  uint32_t byte_mutation_odds, aimed_value_odds, wandering_bytes;
};

struct fw_shared {
  // Modules map their own sections onto the first two arrays, which must stay page-aligned.
  uint16_t live[FW_MAX_SLOTS]; // what probes test; equal to `best` between executions
  uint8_t counters[FW_FIRST_SITE_SLOT];
  uint16_t best[FW_MAX_SLOTS];               // high-water marks of the inputs that were reported
  uint16_t blank[FW_MAX_SLOTS];              // stands in for the cells of `live` in a full trace
  uint8_t edge_limits[FW_FIRST_SITE_SLOT];   // the largest count that is not news
  uint8_t edge_breadths[FW_FIRST_SITE_SLOT]; // of the broadest run through each; see edges.h
  uint8_t recent_hits[FW_FIRST_SITE_SLOT];   // bytes, so that one vector operation counts 32 edges
  uint64_t hits[FW_FIRST_SITE_SLOT];         // executions that hit each edge
  // For each site: logged runs that have passed it since it last rose, and FW_SATURATED if that
  // makes it stale.
  uint16_t site_age[FW_FIRST_CELL_SLOT], site_rest[FW_FIRST_CELL_SLOT];
  uint32_t raised[FW_MAX_RAISED]; // the novel set; also the undo log after a death
  uint32_t raised_count;

  // Tokens and operands, by hash: how often each was in a mutant that failed, and which are in
  // the current one.
  uint8_t failures[FW_BACKOFF_SLOTS];
  uint16_t ingredients[FW_MAX_INGREDIENTS];
  uint32_t ingredient_count;

  // Room for a POSIX semaphore each. Unlike pipes, they survive a target that closes descriptors.
  uint64_t start_signal[8], request_signal[8], done_signal[8];

  // Set by the campaign before a worker starts.
  uint32_t guide;
  uint8_t never_fork;   // 1: each worker is a process of its own
  uint8_t feed;         // an fw_feed
  uint8_t as_libfuzzer; // 1: report and exit as libFuzzer does, and obey its flags
  uint8_t only_ascii;
  uint8_t is_replayer;  // 1: it never searches, so it has the time to describe each input
  uint8_t shows_output; // 1: its standard output is read
  uint32_t max_length;  // that an edit may make; 0: no limit
  uint32_t forks_before_rewinding; // of a whole program; 0: always fork
  int32_t tidying_descriptor;      // see confinement.h; 0: nothing is tidied
  int32_t registry_descriptor;     // the memory of the campaign's first worker; 0 in that one
  struct fw_tuning tuning;

  // Set by the campaign between batches.
  uint32_t lifetime; // inputs for one __AFL_LOOP; 0: its own limit
  uint32_t checksum_count, muted_count;
  struct fw_checksum checksums[FW_MAX_CHECKSUMS];
  uint32_t muted[FW_MAX_MUTED][2]; // runs of slots that raise no mark: the first, and past the last

  // Set by the worker.
  int32_t worker_pid;
  int32_t program_pid;                // of the whole program that is running; 0: none
  int32_t wait_status;                // of a worker that ended
  uint8_t worker_ended, worker_waits; // the campaign clears these; the semaphores only wake it
  uint8_t out_of_slots;               // 1: a module did not fit
  uint8_t has_custom_mutator, has_value_mutator;
  uint8_t stdin_was_read;
  uint8_t is_reporting;     // 1: it is printing a stack, which may take a while
  uint8_t wants_early_fork; // 1: a whole program had threads where it was to be forked

  // Set by a Python worker.
  uint8_t is_importing;    // 1: it is instrumenting code, which is not the input's time
  uint8_t renews_fixtures; // 1: from now on, each input of a pytest test has its own
  uint8_t has_returned;    // 1: some execution has raised nothing, and was not skipped
  uint64_t refused;        // executions that ended in an allowed exception, and were not skipped
  uint64_t skipped;        // executions that never got as far as the test

  struct fw_call_counts calls;

  // A batch: the campaign writes the request, and the worker moves the rest on.
  struct fw_request request;
  struct fw_progress progress;
  uint32_t wrong_sum_count; // of the last run
  struct fw_wrong_sum wrong_sums[FW_MAX_WRONG_SUMS];
  struct fw_step steps[FW_MAX_STEPS];
  uint8_t step_kept_goal[FW_MAX_STEPS];
  uint32_t watched_slots[FW_MAX_WATCHED];
  uint16_t watched_scores[FW_MAX_WATCHED]; // for an edge, a count
  uint8_t parent[FW_MAX_INPUT_BYTES];
  uint8_t input[FW_MAX_INPUT_BYTES];
  uint8_t mask[FW_MAX_INPUT_BYTES + 1];       // of `parent`
  uint8_t input_mask[FW_MAX_INPUT_BYTES + 1]; // the same, following `input` as it is mutated
  struct fw_lengths parent_lengths, input_lengths;
  struct fw_pieces donors, tokens;

  // What a batch has found.
  struct fw_trace traces[FW_MAX_TRACES];
  struct fw_lengths trace_lengths[FW_MAX_TRACES];
  float trace_seconds[FW_MAX_TRACES]; // of the processor; 0: it was not timed
  uint32_t trace_slots[FW_MAX_TRACE_FEATURES];
  uint16_t trace_scores[FW_MAX_TRACE_FEATURES]; // for an edge, its count
  uint8_t trace_bytes[FW_MAX_TRACE_BYTES];
  struct fw_comparison_log comparison_log;
  struct fw_observations observations;
  struct fw_oracles oracles;
  struct fw_samples samples;
  struct fw_history history; // kept only while `samples` is on

  // Paths. The campaign sets the first, and a Python worker the others.
  char input_path[FW_MAX_PATH_BYTES];
  char wanted_preload[FW_MAX_PATH_BYTES]; // an extension module that needs a sanitizer's runtime
  char busy_library[FW_MAX_PATH_BYTES];   // it has no probes, and takes much time

  // The registry. It is in the first worker's memory, so that a slot means the same in each.
  int32_t registry_holder; // the process that is adding to it; 0: none
  uint32_t module_count;
  struct fw_module_row modules[FW_MAX_MODULES];
  uint8_t module_kinds[FW_MAX_MODULES];
  uint32_t python_table_bytes;
  uint8_t python_table[FW_PYTHON_TABLE_BYTES]; // see fairwing/abi/python_table.py
  uint8_t site_kinds[FW_FIRST_CELL_SLOT];      // an fw_site_kind, from when its probe first calls
};
