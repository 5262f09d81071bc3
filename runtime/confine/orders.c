#include "orders.h"
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINES_PER_TOPIC = 16, CANNOT_CONFINE_STATUS = 125 };

struct orders orders;
int real_root;

void add_word(struct words *words, const char *word) {
  words->items = realloc(words->items, (words->count + 2) * sizeof *words->items);
  if (!words->items || !(words->items[words->count] = strdup(word))) abort();
  words->items[++words->count] = NULL;
}

bool has_word(const struct words *words, const char *word) {
  for (size_t i = 0; i < words->count; i++)
    if (!strcmp(words->items[i], word)) return true;
  return false;
}

static void take(const char *name, const char *value) {
  if (!strcmp(name, "namespaces")) orders.namespaces = true;
  if (!strcmp(name, "filter")) orders.filter = true;
  if (!strcmp(name, "monitor")) orders.monitor = true;
  if (!strcmp(name, "network")) orders.network = true;
  if (!strcmp(name, "terminal")) orders.has_terminal = true;
  if (!strcmp(name, "landlock")) orders.landlock = atoi(value);
  if (!strcmp(name, "log")) orders.log = atoi(value);
  if (!strcmp(name, "tidying")) orders.tidying = atoi(value);
  if (!strcmp(name, "input")) orders.input = strdup(value);
  if (!strcmp(name, "scratch")) orders.scratch = strdup(value);
  if (!strcmp(name, "project")) orders.project = strdup(value);
  if (!strcmp(name, "space")) orders.space = strdup(value);
  if (!strcmp(name, "variable")) add_word(&orders.environment, value);
  if (!strcmp(name, "view")) add_word(&orders.views, value);
  if (!strcmp(name, "temporary")) add_word(&orders.temporary, value);
  if (!strcmp(name, "writable")) add_word(&orders.writable, value);
  if (!strcmp(name, "kept")) add_word(&orders.kept, value);
}

// Each is NAME=VALUE and a NUL.
void read_orders(int descriptor) {
  FILE *file = fdopen(descriptor, "r");
  if (!file) give_up("reading the orders");
  char *line = NULL, *equals;
  for (size_t size = 0; getdelim(&line, &size, 0, file) > 0 && (equals = strchr(line, '='));)
    *equals = 0, take(line, equals + 1);
  free(line), fclose(file);
  fcntl(orders.log, F_SETFD, FD_CLOEXEC);
  if (orders.tidying) fcntl(orders.tidying, F_SETFD, FD_CLOEXEC);
}

void tell(const char *topic, const char *format, ...) {
  static struct words told;
  char line[PATH_MAX + 64];
  const int start = snprintf(line, sizeof line, "%s=", topic);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + start, sizeof line - (size_t)start, format, arguments);
  va_end(arguments);
  int count = 0;
  for (size_t i = 0; i < told.count; i++) count += !strncmp(told.items[i], line, (size_t)start);
  if (count == MOST_LINES_PER_TOPIC || has_word(&told, line)) return;
  if (write(orders.log, line, strlen(line) + 1) > 0) add_word(&told, line);
}

void give_up(const char *what) {
  tell("error", "%s: %s", what, strerror(errno));
  _exit(CANNOT_CONFINE_STATUS);
}
