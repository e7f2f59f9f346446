// One recording, from the program's start to the closed file.
//
// Two threads do the work. The supervisor answers the program's stops, and so must be quick. The
// caller's thread collects what it and the kernel report, reads binaries and writes the file.
#pragma once

#include "base/progress.h"
#include "profile/profile.h"
#include "prove/prove.h"

#include <sys/types.h>

typedef enum { SAMPLER_AUTO, SAMPLER_PERF, SAMPLER_PTRACE } Sampler;
typedef enum { STACKS_USUAL, STACKS_DEEP, STACKS_NONE } StackDepth;

typedef struct {
    char *const *argv; // the program to launch, or NULL
    pid_t pid;         // or the process to attach to
    const char *path;
    const char *report_path; // that the caller will write afterwards, or NULL
    const char *events;      // as for -e; NULL for cpu-clock
    unsigned frequency_hz;   // 0 for the sampler's default
    Sampler sampler;
    uint64_t delay_ns;
    uint64_t duration_ns;  // of an attachment; 0 for until the process ends or Ctrl-C
    uint64_t max_pause_ns; // of a thread, for a window; 0 for as long as the window takes
    StackDepth stacks;
    bool no_trace;
    ProveOptions prove;
    unsigned runs; // to pool; 0 is 1
    bool count;    // run the program again, and count
    char *const *source_maps;
    Progress *progress;
} RecordOptions;

// Fills an empty Profile, and writes it to the file as it goes. Once the program has started it
// runs to its end, and `run.finished` is set, even if the file cannot be written and this fails.
bool record_run(const RecordOptions *options, Profile *profile, GError **error);
// Sets up perf's sampler as a plain `unskid run` would, and takes it down again. Returns why that
// would not use perf, for the caller to free, or NULL if it would.
char *record_try_perf(void);
