#include "loaded.h"

struct fw_loaded fw_loaded[FW_MAX_MODULES];
uint32_t fw_loaded_count;

bool fw_data_changed(const struct fw_loaded *owner, uintptr_t offset, size_t size) {
  if (offset < owner->writable_offset) return false;
  const volatile uint8_t *now = (const uint8_t *)owner->module->data_start + offset;
  const uint8_t *then = owner->first_bytes + (offset - owner->writable_offset);
  for (size_t i = 0; i < MIN(size, owner->module->data_size - offset); i++)
    if (now[i] != then[i]) return true;
  return false;
}
