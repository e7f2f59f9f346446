// Spreads trace windows over a run whose length is not known.
//
// The clock is the program's CPU time, so each thread gets windows as it is busy. Their number
// grows nearly with the square root of that time, and past ten seconds with its logarithm.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Start with zeros.
typedef struct {
    uint64_t cpu_ns, last_cpu_ns;
    double wait; // until the next window, in intervals
    uint64_t paused_ns;
    uint64_t max_pause_ns; // of one window, or 0 if the user's program can wait
    double effort;         // of all the windows so far
    bool keeps_pace;       // in familiar code too, as snapshots must be spread evenly
} Schedule;

// By how much the next window's steps and time are to be divided. Once there are some of full
// length, more places matter more than longer stays.
unsigned schedule_length_divisor(const Schedule *schedule);
void schedule_add_cpu(Schedule *schedule, uint64_t cpu_ns);
// `wall_ns` is since the recording began. `novel` says that no window has run the code yet.
bool schedule_is_due(const Schedule *schedule, uint64_t wall_ns, bool novel);
// `effort` is 1 for a window that reached a limit, and less for one that soon ended, whose
// successor comes sooner. `chance` is a random number from 0 to 1.
void schedule_took(Schedule *schedule, uint64_t pause_ns, double effort, double chance);
