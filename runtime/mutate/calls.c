#include "calls.h"
#include "../sequence.h"
#include "backoff.h"
#include "pieces.h"

OPTIONAL extern const struct fw_api __fairwing_api;
static const struct fw_api *const api = &__fairwing_api;

// All are guesses.
enum {
  DONOR_TRIES = 16,
  DEEPEST_MAKER = 3, // how many objects may have to be made, each for the next
  RIVALS = 3,        // functions are drawn this many at a time, and the least tried one is taken
  DRAFT_BYTES = 1 << 16,
};

struct sequence {
  const uint8_t *bytes;
  uint32_t count;
  struct fw_call calls[FW_MAX_CALLS];
};

// Calls that are to be inserted. It cannot be the mutant itself, from which they copy.
static struct {
  uint32_t size;
  uint8_t bytes[DRAFT_BYTES];
} draft;

static uint32_t read_calls(struct sequence *sequence, const uint8_t *bytes, uint32_t size) {
  sequence->bytes = bytes;
  return sequence->count = fw_find_calls(api, bytes, size, sequence->calls);
}

static uint32_t read_donor(struct sequence *donor) {
  const struct fw_slice piece = fw_random_piece(&fw_shared->donors);
  return read_calls(donor, piece.bytes, piece.size);
}

static uint32_t contents_count(const struct fw_function *function) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < function->slot_count; i++)
    count += fw_has_contents(&fw_slots_of(api, function)[i]);
  return count;
}

void fw_protect_calls(void) {
  struct fw_request *request = &fw_shared->request;
  struct sequence parent;
  if (!api || request->slope) return;
  uint8_t *mask = fw_shared->mask;
  if (!request->masked) memset(mask, FW_MAY_ALL, request->parent_size + 1);
  request->masked = 1;
  read_calls(&parent, fw_shared->parent, request->parent_size);
  for (const struct fw_call *call = parent.calls; call < parent.calls + parent.count; call++) {
    const uint32_t first = call->start + FW_HEAD_BYTES + !call->function->repeats;
    const uint32_t contents = MIN(fw_contents_of(api, call), call->end);
    const bool has_contents = contents_count(call->function);
    mask[call->start] &= FW_MAY_INSERT; // which is at the end of the call before
    for (uint32_t at = call->start + 1; at < (has_contents ? contents : call->end); at++)
      mask[at] &= at >= first && at < contents ? FW_MAY_OVERWRITE : 0;
    if (!has_contents) mask[call->end] &= (uint8_t)~FW_MAY_INSERT;
  }
  if (parent.count) mask[parent.calls->start] = 0;
}

static bool write_bytes(const void *bytes, uint32_t size) {
  if (size > DRAFT_BYTES - draft.size) return false;
  memcpy(draft.bytes + draft.size, bytes, size);
  draft.size += size;
  return true;
}

// No mask has a say: it describes bytes, and forbids this very thing.
static bool put_draft(struct fw_mutant *mutant, uint32_t start, uint32_t end) {
  if (mutant->size - (end - start) + draft.size > fw_shared->request.length_limit) return false;
  if (end > start) fw_remove(mutant, start, end - start);
  memcpy(fw_open_gap(mutant, start, draft.size), draft.bytes, draft.size);
  return true;
}

// The contents of one of the call's slots.
static struct fw_slice contents_in(const uint8_t *bytes, const struct fw_call *call,
                                   uint32_t number) {
  uint32_t start = MIN(fw_contents_of(api, call), call->end), end;
  while ((end = fw_find_pair(bytes, start, call->end, FW_END_OF_CONTENTS)), number--)
    start = MIN(end + 2, call->end);
  return (struct fw_slice){bytes + start, end - start};
}

static struct fw_slice any_contents(const struct sequence *sequence) {
  for (uint32_t i = 0, first = fw_below(sequence->count); i < sequence->count; i++) {
    const struct fw_call *call = &sequence->calls[(first + i) % sequence->count];
    const uint32_t count = contents_count(call->function);
    if (count) return contents_in(sequence->bytes, call, fw_below(count));
  }
  return (struct fw_slice){sequence->bytes, 0};
}

struct fw_slice fw_random_donor(void) {
  if (!api) return fw_random_piece(&fw_shared->donors);
  struct fw_slice longest = {fw_shared->donors.bytes, 0};
  struct sequence donor;
  for (uint32_t tries = RIVALS; tries--;) {
    read_donor(&donor);
    const struct fw_slice contents = any_contents(&donor);
    if (contents.size > longest.size) longest = contents;
  }
  return longest;
}

// A name that one call has stored is what another looks up.
static void write_contents(const struct sequence *own) {
  struct sequence donor;
  struct fw_slice slice = {(const uint8_t *)"a", 1};
  const uint32_t way = fw_below(8);
  const uint32_t *sample = api->sample_starts + fw_below(api->sample_count);
  if (api->sample_count && fw_one_in(4))
    slice = (struct fw_slice){(const uint8_t *)api->samples + *sample, sample[1] - *sample};
  else if (way < 2)
    slice = any_contents(own);
  else if (way < 6 && read_donor(&donor))
    slice = any_contents(&donor);
  else if (way == 6)
    slice = fw_random_piece(&fw_shared->tokens);
  write_bytes(slice.bytes, slice.size);
}

static uint64_t any_real(void) {
  static const double plain[] = {0, 1, 0.5, 2.2, -1, 100};
  const double real = fw_one_in(2) ? plain[fw_below(COUNT_OF(plain))] : fw_below(10000) / 100.0;
  uint64_t bits;
  memcpy(&bits, &real, sizeof bits);
  return bits;
}

static uint64_t any_number(const struct fw_slot *slot) {
  const uint64_t *own = api->constants + slot->first_constant;
  if (slot->role == FW_AS_REAL) return any_real();
  if (slot->role == FW_AS_OBJECT) return fw_one_in(2) ? 0 : fw_one_in(8) ? UINT8_MAX : fw_below(4);
  if (slot->role == FW_AS_ROOM) return fw_one_in(2) ? 1024 : fw_below(64);
  if (slot->constant_count && (slot->role == FW_AS_CHOICE || !fw_one_in(4))) {
    const bool joins = slot->role == FW_AS_NUMBER && fw_one_in(4);
    return own[fw_below(slot->constant_count)] | (joins ? own[fw_below(slot->constant_count)] : 0);
  }
  if (api->common_constants && fw_one_in(4)) return api->constants[fw_below(api->common_constants)];
  return fw_below(fw_one_in(2) ? 2 : 17);
}

static void write_slot(const struct fw_slot *slot) {
  for (uint32_t done = 0; done < slot->width; done += sizeof(uint64_t)) {
    const uint64_t number =
        slot->role == FW_AS_SCRATCH && slot->width >= sizeof(double) && fw_one_in(2)
            ? any_real()
            : any_number(slot);
    write_bytes(&number, MIN(slot->width - done, sizeof number));
  }
}

static bool makes(const struct fw_function *function, uint32_t kind) {
  const struct fw_slot *slots = fw_slots_of(api, function);
  for (uint32_t i = 0; i < function->slot_count; i++)
    if ((slots[i].role == FW_AS_MADE || slots[i].role == FW_AS_STRUCT) &&
        fw_is_kind_of(api, slots[i].kind, kind))
      return true;
  return fw_is_kind_of(api, function->result_kind, kind);
}

// One more than the place of the last of these calls that makes one; 0 if none does.
static uint32_t last_maker(const struct fw_call *calls, uint32_t count, uint32_t kind) {
  while (count && !makes(calls[count - 1].function, kind)) count--;
  return count;
}

static const struct fw_function *any_of(uint32_t first, uint32_t count) {
  return &api->functions[api->lists[first + fw_below(count)]];
}

static bool write_call(const struct fw_function *function, const struct sequence *own,
                       uint32_t earlier, uint32_t depth);

// Calls that made one for another input are likelier to succeed than new ones.
static bool write_maker(uint32_t kind, const struct sequence *own, uint32_t earlier,
                        uint32_t depth) {
  struct sequence donor;
  for (uint32_t tries = fw_one_in(4) ? 0 : DONOR_TRIES; tries--;) {
    const uint32_t count = last_maker(donor.calls, read_donor(&donor), kind);
    if (count) return write_bytes(donor.bytes, donor.calls[count - 1].end);
  }
  const struct fw_kind *wanted = &api->kinds[kind];
  if (!wanted->maker_count || depth == DEEPEST_MAKER) return false;
  const struct fw_function *maker = NULL;
  for (uint32_t i = 0; i < RIVALS && !(maker && fw_shared->calls.successes[maker->place]); i++)
    maker = any_of(wanted->first_maker, wanted->maker_count);
  return write_call(maker, own, earlier, depth + 1);
}

// After the first `earlier` calls of `own`, and after any that it lacks.
static bool write_call(const struct fw_function *function, const struct sequence *own,
                       uint32_t earlier, uint32_t depth) {
  const struct fw_slot *slots = fw_slots_of(api, function);
  if (!fw_may_use((const uint8_t *)&function->hash, sizeof function->hash)) return false;
  for (uint32_t i = 0, objects = 0; i < function->slot_count; i++) {
    if (slots[i].role != FW_AS_OBJECT) continue;
    const bool is_there = last_maker(own->calls, earlier, slots[i].kind);
    const bool may_lack = slots[i].traits & FW_MAY_BE_NULL;
    const bool wants_own = objects++ && (slots[i].traits & FW_IS_CHANGED) && fw_one_in(2);
    if (is_there ? !wants_own : may_lack && !fw_one_in(4)) continue;
    if (!write_maker(slots[i].kind, own, earlier, depth) && !is_there && !may_lack) return false;
  }
  const uint8_t repeats = function->repeats && fw_one_in(8) ? UINT8_MAX : 0;
  write_bytes((const uint8_t[]){FW_LEAD, FW_MARK}, 2);
  write_bytes(&function->hash, sizeof function->hash);
  bool fits = write_bytes(&repeats, 1);
  for (uint32_t i = 0; i < function->slot_count; i++) write_slot(&slots[i]);
  for (uint32_t left = contents_count(function); left--;) {
    write_contents(own);
    if (left) fits = write_bytes((const uint8_t[]){FW_LEAD, FW_END_OF_CONTENTS}, 2);
  }
  return fits;
}

static uint32_t kind_made_by(const struct fw_function *function) {
  const struct fw_slot *slots = fw_slots_of(api, function);
  uint32_t kind = function->result_kind, seen = kind != FW_NONE;
  for (uint32_t i = 0; i < function->slot_count; i++)
    if ((slots[i].role == FW_AS_MADE || slots[i].role == FW_AS_STRUCT) && fw_one_in(++seen))
      kind = slots[i].kind;
  return kind;
}

// Mostly one that takes what these calls have made.
static const struct fw_function *next_function(const struct fw_call *calls, uint32_t count) {
  for (uint32_t tries = count && !fw_one_in(8) ? 4 : 0; tries--;) {
    const uint32_t kind = kind_made_by(calls[count - 1 - fw_below(fw_below(count) + 1)].function);
    if (kind != FW_NONE && api->kinds[kind].user_count)
      return any_of(api->kinds[kind].first_user, api->kinds[kind].user_count);
  }
  return &api->functions[fw_below(api->function_count)];
}

// How many calls come before a new one: all of them, as often as not.
static uint32_t any_place(const struct sequence *own) {
  return fw_one_in(2) ? own->count : fw_below(own->count + 1);
}

static bool insert_draft(struct fw_mutant *mutant, const struct sequence *own, uint32_t earlier) {
  const uint32_t at = earlier < own->count ? own->calls[earlier].start : mutant->size;
  return own->count < FW_MAX_CALLS && put_draft(mutant, at, at);
}

bool fw_insert_call(struct fw_mutant *mutant) {
  struct sequence own;
  if (!api) return false;
  read_calls(&own, mutant->bytes, mutant->size);
  const uint32_t earlier = any_place(&own), *successes = fw_shared->calls.successes;
  const struct fw_function *function = next_function(own.calls, earlier);
  for (uint32_t i = fw_below(RIVALS); i--;) {
    const struct fw_function *rival = next_function(own.calls, earlier);
    if (successes[rival->place] < successes[function->place]) function = rival;
  }
  draft.size = 0;
  return write_call(function, &own, earlier, 0) && insert_draft(mutant, &own, earlier);
}

bool fw_delete_call(struct fw_mutant *mutant) {
  struct sequence own;
  if (!api || read_calls(&own, mutant->bytes, mutant->size) < 2) return false;
  const struct fw_call *call = &own.calls[fw_below(own.count)];
  fw_remove(mutant, call->start, call->end - call->start);
  return true;
}

// One of its own again, some of another input's, or another's in place of its first or last ones.
bool fw_copy_calls(struct fw_mutant *mutant) {
  struct sequence own, donor;
  if (!api || !read_calls(&own, mutant->bytes, mutant->size)) return false;
  const struct sequence *from = fw_one_in(4) || !read_donor(&donor) ? &own : &donor;
  const uint32_t way = fw_below(4), earlier = any_place(&own);
  const uint32_t one = fw_below(from->count), first = way == 0 ? 0 : one;
  const struct fw_call *last = &from->calls[way == 1 ? from->count - 1 : one];
  if (!fw_may_use((const uint8_t *)&last->function->hash, sizeof last->function->hash))
    return false;
  draft.size = 0;
  for (uint32_t copies = from == &own && fw_one_in(4) ? 1 + fw_below(20) : 1; copies--;)
    write_bytes(from->bytes + from->calls[first].start, last->end - from->calls[first].start);
  if (!draft.size) return false;
  if (way == 0 && earlier < own.count) return put_draft(mutant, 0, own.calls[earlier].start);
  return insert_draft(mutant, &own, earlier);
}

bool fw_change_argument(struct fw_mutant *mutant) {
  struct sequence own;
  if (!api || !read_calls(&own, mutant->bytes, mutant->size)) return false;
  const struct fw_call *call = &own.calls[fw_below(own.count)];
  const struct fw_function *function = call->function;
  const struct fw_slot *slots = fw_slots_of(api, function);
  const uint32_t place = fw_below(function->slot_count + function->repeats);
  const uint32_t ingredient = function->hash + place + 1;
  if (fw_contents_of(api, call) > call->end || (!function->slot_count && !function->repeats) ||
      !fw_may_use((const uint8_t *)&ingredient, sizeof ingredient))
    return false;
  uint32_t at = call->start + FW_HEAD_BYTES, earlier_contents = 0;
  if (place == function->slot_count) {
    *fw_touch(mutant, at, 1) = fw_one_in(2) ? UINT8_MAX : (uint8_t)fw_below(4);
    return true;
  }
  for (uint32_t i = 0; i < place; i++)
    at += slots[i].width, earlier_contents += fw_has_contents(&slots[i]);
  draft.size = 0;
  if (fw_has_contents(&slots[place])) {
    const struct fw_slice old = contents_in(own.bytes, call, earlier_contents);
    write_contents(&own);
    at = (uint32_t)(old.bytes - own.bytes);
    return put_draft(mutant, at, at + old.size);
  }
  write_slot(&slots[place]);
  if (draft.size) memcpy(fw_touch(mutant, at + 1, draft.size), draft.bytes, draft.size);
  return draft.size;
}
