/* Written by `fairwing export`. Runs the test once for each call of FUZZ_CALL that the function
   FUZZ_CALLER makes, and has that call fail. The linker's --wrap sends those calls here. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOIN(a, b) a##b
#define NAMED(prefix, name) JOIN(prefix, name)
#define MOST_CALLS 256

/* Each of the functions takes at most four words. */
long NAMED(__real_, FUZZ_CALL)(long, long, long, long);
long NAMED(__wrap_, FUZZ_CALL)(long, long, long, long);

static long turn = -1, calls;
static int *has_failed;

static const Elf64_Sym *symbols, *symbols_end;
static const char *names;
static char *base; /* that the program is loaded at */

static void read_symbols(void) {
  const int file = open("/proc/self/exe", O_RDONLY);
  const char *image = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  const Elf64_Ehdr *head = (const Elf64_Ehdr *)image;
  if (image == MAP_FAILED) return;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + head->e_shoff);
  for (const Elf64_Shdr *at = sections; at < sections + head->e_shnum; at++) {
    if (at->sh_type != SHT_SYMTAB) continue;
    symbols = (const Elf64_Sym *)(image + at->sh_offset);
    symbols_end = symbols + at->sh_size / sizeof *symbols;
    names = image + sections[at->sh_link].sh_offset;
  }
  base = (char *)getauxval(AT_ENTRY) - head->e_entry;
}

/* In C++ the name is part of the symbol, after its length. */
static int is_callers(const char *address) {
  const char *wanted = getenv("FUZZ_CALLER");
  char mangled[256];
  snprintf(mangled, sizeof mangled, "%zu%s", strlen(wanted), wanted);
  for (const Elf64_Sym *at = symbols; at < symbols_end; at++)
    if ((size_t)(address - base) - at->st_value < at->st_size &&
        (!strcmp(names + at->st_name, wanted) || strstr(names + at->st_name, mangled)))
      return 1;
  return 0;
}

long NAMED(__wrap_, FUZZ_CALL)(long a, long b, long c, long d) {
  if (turn < 0 || !is_callers(__builtin_return_address(0)) || calls++ < turn ||
      (calls > turn + 1 && !getenv("FUZZ_FAULT_LASTS")))
    return NAMED(__real_, FUZZ_CALL)(a, b, c, d);
  *has_failed = 1;
#if defined(FUZZ_STREAM) && defined(_IO_ERR_SEEN)
  ((FILE *)FUZZ_STREAM)->_flags |= _IO_ERR_SEEN;
#endif
  errno = FUZZ_ERROR;
  return FUZZ_RESULT;
}

/* Each child goes on to main. It may give up by an exit or an abort; a sanitizer judges the rest.
 */
__attribute__((constructor)) static void take_turns(void) {
  long next;
  read_symbols();
  if (!symbols || !getenv("FUZZ_CALLER")) {
    fputs("this test needs FUZZ_CALLER, and an executable that is not stripped\n", stderr);
    _exit(2);
  }
  has_failed = (int *)mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
  for (next = 0, *has_failed = 1; *has_failed && next < MOST_CALLS; next++) {
    pid_t child;
    int status = 0;
    *has_failed = 0;
    if (!(child = fork())) {
      turn = next;
      return;
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) _exit(2);
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGABRT) _exit(1);
  }
  fputs("every fault has been borne\n", stderr);
  _exit(0);
}
