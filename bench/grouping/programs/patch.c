// Applies a unified diff to a built-in document.
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const ORIGINAL[] = {"# Shopping", "", "apples",   "bread",
                                       "cheese",     "", "# Chores", "laundry"};

typedef struct {
  char **lines;
  int count, capacity;
} Document;
typedef struct {
  int start, count;
} Range;

typedef struct {
  Document document;
  char *rest;  // what has not been read of the diff
  char *label; // the name of the file, from the last header
  int shift;   // lines added less lines removed so far
} Patcher;

static void *checked(void *memory) {
  if (!memory) abort();
  return memory;
}

static bool fail(const Patcher *p, const char *why) {
  fprintf(stderr, "patch: %s: %s\n", p->label ? p->label : "document", why);
  return false;
}

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static char *next_line(Patcher *p) {
  if (!*p->rest) return NULL;
  char *line = p->rest;
  p->rest += strcspn(line, "\n");
  if (*p->rest) *p->rest++ = '\0';
  return line;
}

static void insert_line(Document *d, int at, const char *text) {
  if (d->count == d->capacity) {
    d->capacity = d->capacity ? 2 * d->capacity : 8;
    d->lines = checked(realloc(d->lines, d->capacity * sizeof *d->lines));
  }
  memmove(d->lines + at + 1, d->lines + at, (d->count - at) * sizeof *d->lines);
  d->lines[at] = checked(strdup(text));
  d->count++;
}

static void remove_line(Document *d, int at) {
  free(d->lines[at]);
  d->count--;
  memmove(d->lines + at, d->lines + at + 1, (d->count - at) * sizeof *d->lines);
}

static bool line_is(const Document *d, int at, const char *text) {
  return at != d->count && strcmp(d->lines[at], text) == 0;
}

static bool parse_number(const char **text, int *out) {
  if (!isdigit((unsigned char)**text)) return false;
  // BUG long_number: the limit is only checked after all the digits
  for (*out = 0; isdigit((unsigned char)**text); ++*text) *out = *out * 10 + (**text - '0');
  return *out <= 1000000;
}

static bool parse_range(const char **text, char sign, Range *range) {
  *text += strspn(*text, " ");
  if (*(*text)++ != sign || !parse_number(text, &range->start)) return false;
  range->count = 1;
  if (**text != ',') return true;
  ++*text;
  return parse_number(text, &range->count);
}

// Undoes the quoting of a name such as "a/two\tparts".
static char *unquote(const char *quoted) {
  // BUG unclosed_quote: there may be no closing quote
  const char *close = strchr(quoted + 1, '"');
  char *name = checked(malloc(strlen(quoted))), *out = name;
  for (const char *in = quoted + 1; in != close; in++) {
    if (*in == '\\' && in + 1 != close) {
      in++;
      *out++ = *in == 't' ? '\t' : *in == 'n' ? '\n' : *in;
    } else {
      *out++ = *in;
    }
  }
  *out = '\0';
  return name;
}

static void set_label(Patcher *p, const char *name) {
  // BUG freed_label: the pointer is kept when there is no new name
  free(p->label);
  if (starts_with(name, "/dev/null")) return;
  p->label = *name == '"' ? unquote(name) : checked(strndup(name, strcspn(name, "\t")));
}

static bool read_git_header(Patcher *p, const char *names) {
  // BUG one_name: the second name may be missing
  const char *second = strrchr(names, ' ');
  set_label(p, second + 1);
  return true;
}

static bool reject(const Patcher *p, int at, const char *expected) {
  char message[96];
  // BUG long_reject: the line may not fit in the message
  sprintf(message, "line %d is not '%s'", at + 1, expected);
  return fail(p, message);
}

static bool apply_hunk(Patcher *p, const char *header) {
  Document *d = &p->document;
  Range old, new;
  if (!parse_range(&header, '-', &old) || !parse_range(&header, '+', &new))
    return fail(p, "bad hunk header");
  int at = old.start - (old.count > 0) + p->shift;
  // BUG hunk_start: the start may also lie after the end
  if (at < 0) return fail(p, "hunk outside the document");
  p->shift += new.count - old.count;
  while (old.count > 0 || new.count > 0) {
    const char *line = next_line(p);
    if (!line) return fail(p, "hunk cut short");
    switch (line[0]) {
    case ' ':
      if (!line_is(d, at, line + 1)) return reject(p, at, line + 1);
      at++, old.count--, new.count--;
      break;
    case '-':
      if (!line_is(d, at, line + 1)) return reject(p, at, line + 1);
      remove_line(d, at);
      old.count--;
      break;
    case '+':
      insert_line(d, at++, line + 1);
      new.count--;
      break;
    case '\\':
      break;
    default:
      return fail(p, "bad line in hunk");
    }
  }
  return (old.count == 0 && new.count == 0) || fail(p, "wrong counts in hunk");
}

static bool apply_diff(Patcher *p) {
  bool ok = true;
  for (const char *line; ok && (line = next_line(p));) {
    if (starts_with(line, "diff --git "))
      ok = read_git_header(p, line + 11);
    else if (starts_with(line, "--- ") || starts_with(line, "+++ "))
      set_label(p, line + 4);
    else if (starts_with(line, "@@"))
      ok = apply_hunk(p, line + 2);
  }
  return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *diff = checked(calloc(size + 1, 1));
  if (size) memcpy(diff, data, size);
  Patcher p = {.rest = diff};
  for (size_t i = 0; i < sizeof ORIGINAL / sizeof *ORIGINAL; i++)
    insert_line(&p.document, p.document.count, ORIGINAL[i]);
  if (apply_diff(&p)) fprintf(stderr, "patch: %d lines\n", p.document.count);
  for (int i = 0; i < p.document.count; i++) free(p.document.lines[i]);
  free(p.document.lines);
  free(p.label);
  free(diff);
  return 0;
}
