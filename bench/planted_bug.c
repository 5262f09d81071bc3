// What a planted bug does. It overflows a buffer only the first time in a trial, as if the user
// then fixed it, so that an engine which stops at a crash is not held up by the shallow ones.

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((no_sanitize("coverage"))) void planted_bug(const char *name) {
  if (!__has_feature(address_sanitizer)) return; // it would go unnoticed, and so is not found
  char path[64]; // in the trial's own folder; the file's time says when the bug was found
  snprintf(path, sizeof path, "bug-%s", name);
  if (!access(path, F_OK)) return;
  int marker = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (marker < 0) return;
  close(marker);
  volatile char *volatile block = malloc(1);
  block[1] = 0;
}
