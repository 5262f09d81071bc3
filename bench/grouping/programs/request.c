// Parses the head of an HTTP request and builds the line for an access log.
#include <assert.h>
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_HEADERS 24

typedef struct {
  char *bytes;
  size_t length, capacity;
} Buffer;

typedef struct {
  char *name, *value;
} Header;

typedef struct {
  char *method, *path;
  Header headers[MAX_HEADERS];
  int count;
  Buffer log;
} Request;

static void buffer_reserve(Buffer *b, size_t extra) {
  if (b->length + extra <= b->capacity) return;
  // BUG grow_once: doubling once may not make enough room
  b->capacity = b->capacity ? b->capacity * 2 : 64;
  b->bytes = realloc(b->bytes, b->capacity);
  assert(b->bytes);
}

static void buffer_append(Buffer *b, const char *text, size_t n) {
  buffer_reserve(b, n + 1);
  memcpy(b->bytes + b->length, text, n);
  b->length += n;
  b->bytes[b->length] = 0;
}

static void buffer_puts(Buffer *b, const char *text) { buffer_append(b, text, strlen(text)); }

static void buffer_put_number(Buffer *b, int number) {
  char digits[16];
  buffer_append(b, digits, snprintf(digits, sizeof digits, " %d", number));
}

static void buffer_put_quoted(Buffer *b, const char *text) {
  buffer_reserve(b, strlen(text) + 3);
  b->bytes[b->length++] = '"';
  for (; *text; text++) b->bytes[b->length++] = *text == '"' ? '\'' : *text;
  b->bytes[b->length++] = '"';
  b->bytes[b->length] = 0;
}

static const char *skip_spaces(const char *text) {
  while (*text == ' ' || *text == '\t') text++;
  return text;
}

static int parse_number(const char *text) {
  int value = 0;
  for (text = skip_spaces(text); isdigit((unsigned char)*text); text++) {
    // BUG number_overflow: a long number overflows
    value = value * 10 + (*text - '0');
  }
  return value;
}

static const char *find_header(const Request *r, const char *name) {
  for (int i = 0; i < r->count; i++)
    if (strcasecmp(r->headers[i].name, name) == 0) return skip_spaces(r->headers[i].value);
  return NULL;
}

// Cuts the text at the separator and returns what follows it, or NULL if there is none.
static char *cut(char *text, char separator) {
  char *at = strchr(text, separator);
  if (!at) return NULL;
  *at = 0;
  return at + 1;
}

static int parse_head(Request *r, char *text) {
  char *next = cut(text, '\n');
  r->method = text;
  r->path = cut(text, ' ');
  if (!r->path) return -1;
  while (next && *next && r->count < MAX_HEADERS) {
    char *line = next;
    next = cut(line, '\n');
    char *value = cut(line, ':');
    if (value) r->headers[r->count++] = (Header){line, value};
  }
  return 0;
}

static void log_host(Request *r) {
  const char *host = find_header(r, "Host");
  if (!host) return;
  size_t n = strcspn(host, ":");
  buffer_append(&r->log, host, n);
  buffer_put_number(&r->log, host[n] ? parse_number(host + n + 1) : 80);
}

static void log_body(Request *r) {
  if (strcmp(r->method, "POST") != 0 && strcmp(r->method, "PUT") != 0) return;
  // BUG missing_length: the header may be absent
  buffer_put_number(&r->log, parse_number(find_header(r, "Content-Length")));
}

static void log_range(Request *r) {
  const char *range = find_header(r, "Range");
  if (!range || strncmp(range, "bytes=", 6) != 0) return;
  const char *dash = strchr(range, '-');
  buffer_put_number(&r->log, parse_number(range + 6));
  // BUG range_dash: a range may have no dash
  if (*skip_spaces(dash) == '-') buffer_put_number(&r->log, parse_number(dash + 1));
}

static void log_cookies(Request *r) {
  const char *p = find_header(r, "Cookie");
  int cookies = 0;
  while (p && *p) {
    p = skip_spaces(p);
    p += strcspn(p, "=;");
    if (*p != '=') continue; // BUG bare_cookie: the semicolon after a bare name is not skipped
    cookies++;
    p += strcspn(p, ";");
    if (*p) p++;
  }
  if (cookies) buffer_put_number(&r->log, cookies);
}

static void log_request(Request *r) {
  buffer_puts(&r->log, r->method);
  buffer_puts(&r->log, r->path);
  log_host(r);
  log_body(r);
  log_range(r);
  log_cookies(r);
  const char *agent = find_header(r, "User-Agent");
  if (agent) buffer_put_quoted(&r->log, agent);
  if (find_header(r, "X-Debug")) fprintf(stderr, "%s\n", r->log.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  char *text = strndup((const char *)data, size);
  Request request = {0};
  if (parse_head(&request, text) == 0) log_request(&request);
  free(request.log.bytes);
  free(text);
  return 0;
}
