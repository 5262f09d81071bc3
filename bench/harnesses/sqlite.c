// Runs the input as SQL on a fresh in-memory database.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "sqlite3.h"

// An input may take about 100,000 steps of SQLite's virtual machine; the large seed takes 40,000.
enum { STEPS_PER_CHECK = 1000, MAX_CHECKS = 100 };
enum { MAX_VALUE_BYTES = 50000, MAX_PATTERN_BYTES = 250, MAX_HEAP_BYTES = 64 << 20 };

static int refuse_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                       int *out_flags) {
  file->pMethods = NULL;
  return SQLITE_CANTOPEN;
}

static int fixed_randomness(sqlite3_vfs *vfs, int size, char *out) {
  memset(out, 7, (size_t)size);
  return size;
}

static int fixed_time(sqlite3_vfs *vfs, sqlite3_int64 *julian_ms) {
  *julian_ms = (sqlite3_int64)2460000 * 86400 * 1000;
  return SQLITE_OK;
}

// Refuses ATTACH, and the pragmas whose effect would outlast this input.
static int authorize(void *unused, int action, const char *name, const char *argument,
                     const char *database, const char *trigger) {
  if (action == SQLITE_ATTACH) return SQLITE_DENY;
  if (action == SQLITE_PRAGMA &&
      (!sqlite3_strlike("%heap_limit", name, 0) || !sqlite3_strlike("%directory", name, 0)))
    return SQLITE_DENY;
  return SQLITE_OK;
}

static int out_of_steps(void *checks) { return ++*(int *)checks > MAX_CHECKS; }

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  static sqlite3_vfs sealed;
  sealed = *sqlite3_vfs_find(NULL);
  sealed.zName = "sealed";
  sealed.xOpen = refuse_file;
  sealed.xRandomness = fixed_randomness;
  sealed.xCurrentTimeInt64 = fixed_time;
  sqlite3_vfs_register(&sealed, 1);
  sqlite3_hard_heap_limit64(MAX_HEAP_BYTES);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  sqlite3 *db;
  int checks = 0;
  sqlite3_randomness(0, NULL); // seeds the generator again
  if (sqlite3_open(":memory:", &db) == SQLITE_OK) {
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_limit(db, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_PATTERN_BYTES);
    sqlite3_set_authorizer(db, authorize, NULL);
    sqlite3_progress_handler(db, STEPS_PER_CHECK, out_of_steps, &checks);
    char *sql = malloc(size + 1);
    memcpy(sql, data, size);
    sql[size] = '\0';
    sqlite3_exec(db, sql, NULL, NULL, NULL);
    free(sql);
  }
  sqlite3_close(db);
  return 0;
}
