// Turns running into a resource limit from a crash into an error with a reason.
#pragma once

// As env and timeout use it: unlike any status of a program that is run.
enum { EXIT_OWN_FAILURE = 125 };

// From now on, a write past `ulimit -f` fails with EFBIG, and a lack of memory or threads ends
// unskid with EXIT_OWN_FAILURE. A launched program still gets the signal actions that unskid was
// given.
void exhaustion_catch(void);
