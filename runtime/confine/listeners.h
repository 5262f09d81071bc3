// Finds out who holds a loopback port or an abstract socket.
#pragma once
#include <stdbool.h>

enum holder { NOBODY, TARGET, STRANGER };

// `protocol` is "tcp", "udp" or "unix", and `name` is as that table in /proc/net writes it.
enum holder holder_of(const char *protocol, const char *name);
