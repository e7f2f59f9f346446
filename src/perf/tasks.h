// Follows threads and processes through perf's COMM, FORK and EXIT records.
//
// A system-wide recording names thousands of tasks, so only those with samples become Threads.
#pragma once

#include "capture/capture.h"
#include "perf/record.h"

typedef struct PerfTasks PerfTasks;

PerfTasks *perf_tasks_new(Profile *profile, Capture *capture);
void perf_tasks_free(PerfTasks *tasks);

// Takes one of those three records; false if it is cut short.
bool perf_tasks_apply(PerfTasks *tasks, PerfRecord record);
void perf_tasks_rename(PerfTasks *tasks, PerfTask id, const char *name);
// The task's row in the Profile, which is added unless someone else has added it.
ThreadId perf_tasks_thread(PerfTasks *tasks, PerfTask id);
