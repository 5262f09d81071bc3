#include "attach.h"
#include "loaded.h"
#include "marks.h"
#include "probes.h"
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int shared_descriptor = -1;
static bool is_silenced;

struct layout {
  uintptr_t inside; // any address in the module that is looked for
  const char *name;
  uintptr_t bias, data_start, writable_start, data_end;
};

// Static data runs from the read-only data to the end of the initialised writable data. Code is
// left out when it comes first and has a segment to itself.
static int read_layout(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  struct layout *wanted = argument, found = {.name = info->dlpi_name, .bias = info->dlpi_addr};
  bool holds_address = false, after_code = false;
  uintptr_t relro_end = 0;
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    uintptr_t start = info->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_GNU_RELRO) relro_end = start + segment->p_memsz;
    if (segment->p_type != PT_LOAD) continue;
    holds_address |= wanted->inside - start < segment->p_memsz;
    if (!found.data_start || (after_code && segment->p_flags == PF_R)) found.data_start = start;
    // lld gives RELRO a writable segment of its own, and with large pages a hole follows it.
    if (segment->p_filesz && (segment->p_flags & PF_W)) found.writable_start = start;
    if (segment->p_filesz) found.data_end = start + segment->p_filesz;
    after_code = segment->p_flags & PF_X;
  }
  if (!holds_address) return 0;
  found.writable_start = MIN(MAX(found.writable_start, relro_end), found.data_end);
  *wanted = found;
  return 1;
}

static void count_probes(const struct fw_module *module, struct fw_module_row *row) {
  struct fw_site_header header;
  for (const uint8_t *at = module->site_table; at < module->site_table_end;
       at += sizeof header + header.payload_bytes) {
    memcpy(&header, at, sizeof header);
    row->edge_count += header.edge_count;
    row->site_count += header.site_count;
  }
}

static struct fw_module_row *row_for(const struct fw_module *module, const struct layout *layout) {
  struct fw_module_row row = {
      .data_address = layout->data_start - layout->bias,
      .data_bytes = (uint32_t)MIN(layout->data_end - layout->data_start, FW_MAX_SLOTS),
  };
  count_probes(module, &row);
  return fw_claim_row(layout->name, FW_MODULE_PROBES, &row);
}

static void map_onto(void *start, const void *end, const void *shared_start) {
  size_t size = (size_t)((const char *)end - (char *)start);
  off_t offset = (const char *)shared_start - (const char *)fw_shared;
  // Remapping none of a shared mapping copies it, and needs no descriptor that the target may have
  // closed. Some emulators lack that.
  if (size &&
      mremap((void *)shared_start, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED &&
      mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, shared_descriptor,
           offset) == MAP_FAILED) {
    perror("fairwing: cannot share a module's coverage");
    fw_exit(1);
  }
}

static void attach(struct fw_loaded *loaded) {
  struct fw_module *module = loaded->module;
  struct layout layout = {.inside = (uintptr_t)module};
  dl_iterate_phdr(read_layout, &layout);
  struct fw_module_row *row = row_for(module, &layout);
  if (!row) return;
  map_onto(module->counters, module->counters_end, &fw_shared->counters[row->first_edge]);
  map_onto(module->sites, module->sites_end, &fw_shared->live[row->first_site]);

  // Mapped, to stay out of the sanitizers' accounts; copied by hand, as it takes in red zones.
  size_t size = layout.data_end - layout.writable_start;
  uint8_t *copy = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t i = 0; i < size; i++) copy[i] = ((volatile uint8_t *)layout.writable_start)[i];
  loaded->first_bytes = copy;
  loaded->writable_offset = layout.writable_start - layout.data_start;
  loaded->row = row;
  module->load_marks = fw_cell_marks + row->first_cell;
  module->hooks = &fw_hooks;
  module->data_start = layout.data_start;
  module->data_size = row->data_bytes;
}

// It is then as in a process that no campaign has started, where each probe closes its own gate.
static void silence(struct fw_module *module) {
  module->window_size = module->data_size = 0;
  module->hooks = NULL;
}

void fw_silence_probes(void) {
  is_silenced = true;
  for (uint32_t i = 0; i < fw_loaded_count; i++) silence(fw_loaded[i].module);
}

// One range test has to admit the data of every module. The heap lies between the executable and
// the libraries, so the window starts at the second-lowest module and wraps round to the lowest.
static void update_windows(void) {
  const struct fw_module *lowest = NULL, *second = NULL;
  for (uint32_t i = 0; i < fw_loaded_count; i++) {
    const struct fw_module *module = fw_loaded[i].module;
    if (!fw_loaded[i].row) continue;
    if (!lowest || module->data_start < lowest->data_start)
      second = lowest, lowest = module;
    else if (!second || module->data_start < second->data_start)
      second = module;
  }
  for (uint32_t i = 0; i < fw_loaded_count; i++) {
    if (!fw_loaded[i].row) continue;
    struct fw_module *module = fw_loaded[i].module;
    module->window_start = (second ? second : lowest)->data_start;
    module->window_size = lowest->data_start + lowest->data_size - module->window_start;
  }
}

void fw_attach_modules(int descriptor) {
  shared_descriptor = descriptor;
  for (uint32_t i = 0; i < fw_loaded_count; i++)
    attach(&fw_loaded[i]), fw_loaded[i].is_early = true;
  update_windows();
}

// An early module is unloaded by every exit of a whole program, whose mappings have to stay.
static void forget(struct fw_loaded *loaded) {
  if (loaded->row && !loaded->is_early)
    munmap((void *)loaded->first_bytes, loaded->row->data_bytes - loaded->writable_offset + 1);
  silence(loaded->module);
  *loaded = fw_loaded[--fw_loaded_count];
}

__attribute__((visibility("default"))) void __fairwing_announce(struct fw_module *module,
                                                                int loaded) {
  if (!loaded) {
    for (uint32_t i = 0; i < fw_loaded_count; i++)
      if (fw_loaded[i].module == module) forget(&fw_loaded[i]);
  } else if (fw_loaded_count < FW_MAX_MODULES) {
    fw_loaded[fw_loaded_count++] = (struct fw_loaded){.module = module};
    if (shared_descriptor >= 0) attach(&fw_loaded[fw_loaded_count - 1]);
  }
  is_silenced ? fw_silence_probes() : update_windows();
}
