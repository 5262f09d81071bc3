// Batches that work on one comparison.
#pragma once

void fw_run_climb(void);
