#include "stacks.h"
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#if __has_include(<execinfo.h>)
#include <execinfo.h>
#else // musl, where the compiler's own unwinder has to be linked
#include <unwind.h>

struct walk {
  void **addresses;
  int count, most;
};

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument) {
  struct walk *walk = argument;
  walk->addresses[walk->count++] = (void *)_Unwind_GetIP(context);
  return walk->count < walk->most ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int backtrace(void **addresses, int most) {
  struct walk walk = {addresses, 0, most};
  _Unwind_Backtrace(note_frame, &walk);
  return walk.count;
}
#endif

extern __attribute__((weak)) const char __fairwing_symbolizer[]; // the one there was at link time

// As many frames as a sanitizer prints, so that a long cycle of calls shows several times.
enum { MAX_FRAMES = 250, MAX_NAMED_FRAMES = 64 };

int fw_report_descriptor = STDERR_FILENO;
static char executable[FW_MAX_PATH_BYTES];

struct frame {
  uintptr_t address, offset;
  const char *module;
};

void fw_prepare_stacks(void) {
  if (readlink("/proc/self/exe", executable, sizeof executable - 1) < 0) executable[0] = '?';
  void *unused;
  backtrace(&unused, 1); // the first call loads the unwinder, which a signal handler must not do
}

void fw_say(const char *format, ...) {
  char text[FW_MAX_PATH_BYTES + 256];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (write(fw_report_descriptor, text, MIN((size_t)length, sizeof text - 1)) < 0) return;
}

static int locate(struct dl_phdr_info *module, size_t size, void *argument) {
  (void)size;
  struct frame *frame = argument;
  frame->offset = frame->address - module->dlpi_addr;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || frame->offset - segment->p_vaddr >= segment->p_memsz)
      continue;
    frame->module = *module->dlpi_name ? module->dlpi_name : executable;
    return 1;
  }
  return 0;
}

// For each frame: a line with the function and one with the place, for each inlined call, and then
// an empty line. Nothing if there is no symbolizer.
static char *look_up(const struct frame *frames, int count) {
  static char questions[MAX_NAMED_FRAMES][FW_MAX_PATH_BYTES + 32], answer[1 << 16];
  char *command[MAX_NAMED_FRAMES + 2] = {"llvm-symbolizer"},
                                   *no_network[] = {"DEBUGINFOD_URLS=", NULL};
  for (int i = 0; i < count; i++)
    snprintf(command[i + 1] = questions[i], sizeof *questions, "\"%s\" 0x%zx", frames[i].module,
             (size_t)frames[i].offset);
  int ends[2];
  size_t size = 0;
  if (pipe2(ends, O_CLOEXEC)) return answer;
  // Not fork(), whose handlers take the allocator's lock.
  pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  if (!child) {
    dup2(ends[1], STDOUT_FILENO);
    close(STDERR_FILENO);
    if (__fairwing_symbolizer) execve(__fairwing_symbolizer, command, no_network);
    execvpe(command[0], command, no_network);
    fw_exit(1);
  }
  close(ends[1]);
  for (ssize_t got; (got = read(ends[0], answer + size, sizeof answer - 1 - size)) > 0;)
    size += (size_t)got;
  close(ends[0]);
  if (child > 0) waitpid(child, NULL, 0);
  answer[size] = 0;
  return answer;
}

void fw_offsets_from(uintptr_t caller, uint64_t *offsets, int count) {
  enum { OWN_FRAMES = 5 }; // at most: a sanitizer's, and the runtime's
  void *addresses[MAX_FRAMES];
  const int total = backtrace(addresses, MIN(OWN_FRAMES + count, MAX_FRAMES));
  int at = 0;
  while (at < total && (uintptr_t)addresses[at] != caller) at++;
  for (int i = 0; i < count && at + i < total; i++) {
    struct frame frame = {.address = (uintptr_t)addresses[at + i] - 1};
    dl_iterate_phdr(locate, &frame);
    offsets[i] = frame.module == executable ? frame.offset : 0;
  }
}

bool fw_stack_has(uintptr_t interrupted) {
  void *addresses[MAX_FRAMES];
  for (int i = backtrace(addresses, MAX_FRAMES); i--;)
    if ((uintptr_t)addresses[i] == interrupted) return true;
  return false;
}

void fw_print_stack(uintptr_t interrupted, bool names) {
  void *addresses[MAX_FRAMES];
  struct frame frames[MAX_FRAMES];
  int total = backtrace(addresses, names ? MAX_NAMED_FRAMES : MAX_FRAMES);
  int first = 0, count = 0, number = 0;
  for (int i = total - 1; i >= 0; i--)
    if ((uintptr_t)addresses[i] - interrupted <= 1) first = i;
  for (int i = first; i < total; i++) {
    // A return address belongs to the line after the call.
    uintptr_t address = (uintptr_t)addresses[i];
    frames[count] = (struct frame){.address = address - (address != interrupted)};
    count += dl_iterate_phdr(locate, &frames[count]);
  }
  char *answer = names && count ? look_up(frames, count) : NULL;
  for (const struct frame *frame = frames; frame < frames + count; frame++) {
    int unnamed = number;
    for (const char *function; (function = strsep(&answer, "\n")) && *function;) {
      const char *place = strsep(&answer, "\n");
      if (place && *place != '?')
        fw_say("    #%d 0x%zx in %s %s\n", number++, (size_t)frame->address, function, place);
    }
    if (number == unnamed)
      fw_say("    #%d 0x%zx  (%s+0x%zx)\n", number++, (size_t)frame->address, frame->module,
             (size_t)frame->offset);
  }
}
