// Measures the host's CPU for the timing model, in well under 100 ms.
#pragma once

#include "profile/machine.h"

// A figure that cannot be measured here keeps its typical value.
Machine calibrate_host(void);
// A core's other thread halves its front end for long spells, so this repeats those probes and
// keeps the best. It takes some tens of microseconds.
void calibrate_again(Machine *machine);
// The CPU's brand string; the caller frees it.
char *calibrate_cpu_name(void);
