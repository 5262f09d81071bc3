// Reads libFuzzer's command line.
#pragma once
#include "../runtime.h"
#include <stdlib.h>

// The value of the last -name=value, or `otherwise`.
static inline long fw_flag(char **argv, const char *name, long otherwise) {
  size_t length = strlen(name);
  for (char **word = argv + 1; *word && strcmp(*word, "-ignore_remaining_args=1"); word++)
    if (**word == '-' && !strncmp(*word + 1, name, length) && (*word)[1 + length] == '=')
      otherwise = atol(*word + length + 2);
  return otherwise;
}
