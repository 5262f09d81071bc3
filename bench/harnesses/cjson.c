// Parses the input as JSON, prints it in both ways, and minifies a copy.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cJSON.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  cJSON *json = cJSON_ParseWithLength((const char *)data, size);
  if (json) {
    free(cJSON_Print(json));
    free(cJSON_PrintUnformatted(json));
    cJSON_Delete(json);
  }
  char *copy = strndup((const char *)data, size);
  cJSON_Minify(copy);
  free(copy);
  return 0;
}
