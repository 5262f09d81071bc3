// __AFL_INIT(). That this is linked in at all keeps the fork server from starting before main.
#include "../worker/program.h"

EXPORTED void __fairwing_afl_init(void) { fw_serve_program(); }
