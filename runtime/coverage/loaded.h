// The instrumented modules of this process, and which slots their addresses map to.
#pragma once
#include "registry.h"

struct fw_loaded {
  struct fw_module *module;
  struct fw_module_row *row;  // NULL until the module is attached to a campaign
  uintptr_t writable_offset;  // where, in its static data, the part that may change begins
  const uint8_t *first_bytes; // a copy of that part, from when the module was attached
  bool is_early;              // it was there before the first input
};

extern struct fw_loaded fw_loaded[FW_MAX_MODULES];
extern uint32_t fw_loaded_count;

// Whether `size` bytes of static data differ from what they were when the module was attached.
bool fw_data_changed(const struct fw_loaded *owner, uintptr_t offset, size_t size);

// The module whose static data holds `address`, or NULL.
static inline const struct fw_loaded *fw_owner_of(const void *address) {
  for (uint32_t i = 0; i < fw_loaded_count; i++) {
    const struct fw_module *module = fw_loaded[i].module;
    if ((uintptr_t)address - module->data_start < module->data_size) return &fw_loaded[i];
  }
  return NULL;
}

static inline uint32_t fw_site_slot(const uint16_t *site) {
  const struct fw_loaded *owner = fw_loaded;
  while (site < owner->module->sites || site >= owner->module->sites_end) owner++;
  return owner->row->first_site + (uint32_t)(site - owner->module->sites);
}

static inline uint32_t fw_cell_slot(const struct fw_loaded *owner, enum fw_plane plane,
                                    const void *address) {
  uintptr_t offset = (uintptr_t)address - owner->module->data_start;
  return owner->row->first_cell + plane * owner->row->data_bytes + (uint32_t)offset;
}
