// Judges a call that would reach a service.
#pragma once
#include "calls.h"

struct verdict judge_socket_call(const struct call *call);
