// A harness declares these weak, which takes no member from an archive, so the link asks with -u.
#include "../faults/results.h"

EXPORTED void fairwing_observe(const void *bytes, size_t size) {
  fw_record_result("", 's', bytes, size);
}

EXPORTED void fairwing_observe_as(const char *label, int form, const void *bytes, size_t size) {
  fw_record_result(label, form, bytes, size);
}
