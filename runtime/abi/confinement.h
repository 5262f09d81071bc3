// What the runtime in a target and the launcher that confines it agree on.
#pragma once

// In the upper half of the third argument of openat or tgkill, which the kernel ignores. It lets
// the runtime's own calls, made for each input, pass the filter without a visit to the monitor.
#define FW_OWN_CALL_MARK 0x46577277u
#define FW_OWN_CALL(argument) ((long)FW_OWN_CALL_MARK << 32 | (unsigned)(argument))

// Messages on the socket for tidying are one int32_t each. The runtime sends its pid, and gets it
// back once the files are as set-up left them. Between requests the launcher may send this one.
enum { FW_HAS_LEFTOVERS = 0 };
