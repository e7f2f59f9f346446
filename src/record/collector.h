// Puts the supervisor's notes and the kernel's records into the Profile and the file, in time
// order. It is the only user of both while the program runs.
#pragma once

#include "perf/feed.h"
#include "record/io_meter.h"
#include "record/plan.h"
#include "record/windows.h"
#include "store/recording.h"

#include <sched.h>

typedef struct {
    const Plan *plan;
    Profile *profile;
    Capture *capture;
    PerfFeed *feed;
    Windows *windows;
    IoMeter *io;
    RecordingWriter *writer; // NULL if the file could not be made
    uint64_t start_ns;       // of the program
    uint64_t begin_ns;       // when the delay is over
    uint64_t clocked_ns;     // CPU time that the samples stand for
    uint64_t samples;
    GHashTable *unweighed;  // a thread and mode to its samples that have no time yet
    GHashTable *process_ns; // pid to the CPU time of its samples since it was last found busy
    GArray *busy_pids;      // for the caller to take
    cpu_set_t allowed_cpus; // to any thread that has had a window
} Collector;

void collector_init(Collector *collector, const Plan *plan, Profile *profile);
void collector_clear(Collector *collector);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Collector, collector_clear)

// Takes the names and mappings of a process that was running already.
void collector_meet(Collector *collector, pid_t pid);
// First applies the kernel's records that came before the note.
void collector_apply(Collector *collector, const Note *note);
// Adds CPU time that belongs to no known instruction.
void collector_add_unseen(Collector *collector, pid_t pid, uint64_t cpu_ns);
