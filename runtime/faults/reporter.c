#include "reporter.h"

struct fw_reporter fw_reporter = {.malloc_limit_bytes = SIZE_MAX};
