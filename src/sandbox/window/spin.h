// Tells a loop that waits for another thread from one that does work.
#pragma once

#include "sandbox/window/mirror.h"

// Runs a sandbox that stopped at its step limit a little further, without reading the target.
// True if registers and memory all come back to the same state, so that it would loop for ever.
// Adds to the log.
bool spin_detect(Sandbox *sandbox, const Mirror *mirror);
