#include "fence.h"
#include <sys/mman.h>

enum { UNFENCED_ODDS = 4 };
static const size_t FENCE_BYTES = (size_t)1 << 32; // past any offset of 32 bits
static uint8_t *fence;                             // NULL: not made yet, or refused

static void make_fence(void) {
  uint8_t *start = mmap(NULL, FW_MAX_INPUT_BYTES + FENCE_BYTES, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start != MAP_FAILED && !mprotect(start, FW_MAX_INPUT_BYTES, PROT_READ | PROT_WRITE))
    fence = start + FW_MAX_INPUT_BYTES;
  else
    fw_shared->samples.is_fenced = 0;
}

uint8_t *fw_fenced_block(size_t size) {
  const struct fw_request *request = &fw_shared->request;
  // A target may count on malloc's alignment, so only havoc gives that up, and not always.
  if (!fw_shared->samples.is_fenced || request->kind != FW_REQUEST_HAVOC || request->observe_only ||
      request->random_seed % UNFENCED_ODDS == 0)
    return NULL;
  if (!fence) make_fence();
  return fence ? fence - size : NULL;
}

void fw_note_if_in_fence(const void *address) {
  if (fence && (uintptr_t)address - (uintptr_t)fence < FENCE_BYTES)
    fw_shared->progress.has_hit_fence = 1;
}
