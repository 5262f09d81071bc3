#include "registry.h"
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct fw_shared *fw_registry;

// A holder may be killed at any moment. It counts what it adds last, so its lock can be taken over.
void fw_lock_registry(void) {
  int32_t holder = 0;
  while (!__atomic_compare_exchange_n(&fw_registry->registry_holder, &holder, getpid(), false,
                                      __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
    if (kill(holder, 0) == 0 || errno != ESRCH) holder = 0;
    sched_yield();
  }
}

void fw_unlock_registry(void) {
  __atomic_store_n(&fw_registry->registry_holder, 0, __ATOMIC_RELEASE);
}

// Each module maps whole pages onto its slots.
static uint64_t past(uint64_t first, uint64_t count) {
  return (first + count + FW_PAGE_BYTES) / FW_PAGE_BYTES * FW_PAGE_BYTES;
}

static struct fw_module_row *find_or_add(enum fw_module_kind kind, struct fw_module_row *row) {
  uint32_t count = fw_registry->module_count;
  uint64_t edge = 0, site = FW_FIRST_SITE_SLOT, cell = FW_FIRST_CELL_SLOT;
  for (uint32_t i = 0; i < count; i++) {
    struct fw_module_row *known = &fw_registry->modules[i];
    if (fw_registry->module_kinds[i] == kind && !strcmp(known->path, row->path)) return known;
    bool grows = fw_registry->module_kinds[i] == FW_MODULE_PYTHON;
    edge = past(known->first_edge, grows ? FW_PYTHON_EDGES : known->edge_count);
    site = past(known->first_site, grows ? FW_PYTHON_SITES : known->site_count);
    cell = known->first_cell + FW_PLANES * known->data_bytes;
  }
  if (count == FW_MAX_MODULES || past(edge, row->edge_count) > FW_FIRST_SITE_SLOT ||
      past(site, row->site_count) > FW_FIRST_CELL_SLOT ||
      cell + FW_PLANES * (uint64_t)row->data_bytes > FW_MAX_SLOTS)
    return NULL;
  row->first_edge = (uint32_t)edge, row->first_site = (uint32_t)site;
  row->first_cell = (uint32_t)cell;
  fw_registry->modules[count] = *row;
  fw_registry->module_kinds[count] = (uint8_t)kind;
  __atomic_store_n(&fw_registry->module_count, count + 1, __ATOMIC_RELEASE);
  return &fw_registry->modules[count];
}

struct fw_module_row *fw_claim_row(const char *name, enum fw_module_kind kind,
                                   struct fw_module_row *wanted) {
  if (!realpath(*name ? name : "/proc/self/exe", wanted->path))
    snprintf(wanted->path, sizeof wanted->path, "%s", name);
  fw_lock_registry();
  struct fw_module_row *row = find_or_add(kind, wanted);
  fw_unlock_registry();
  if (!row) fw_shared->out_of_slots = 1;
  return row;
}
