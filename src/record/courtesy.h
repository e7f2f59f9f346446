// Keeps unskid's background threads from taking a CPU the moment that they wake.
//
// The supervisor wakes them while it holds a thread of the program stopped. One that preempted it
// would add a whole time slice to that pause, and likewise to a request if it preempted a server.
#pragma once

#include <stdbool.h>

// For the calling thread, and those that it starts. Its share of the CPU stays the same. Returns
// whether that changed anything: a scheduling policy that the user chose is left alone.
bool courtesy_begin(void);
// Undoes a courtesy_begin() that returned true.
void courtesy_end(void);
