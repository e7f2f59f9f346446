// Trace windows: runs a stopped thread's next instructions in a sandbox and says what they did.
//
// Only window_run() needs the thread to be stopped:
//
//     window_prepare(runner, tid, &error);     // any time before the stop
//     window_run(runner, &state, &limits, &error);
//     ... resume the thread ...
//     window_finish(runner, site_of, context, &result);
//
// With a limit on the pause, window_prepare() must come shortly before each window_run(), and
// window_finish() runs the rest of the window while the thread runs too.
//
// The target's memory is only read. One runner serves any number of threads, processes and users,
// one window at a time. Its sandbox is a child process that dies with the thread that calls these
// functions. It is never traced, so a caller that waits for any child must pass over pids that it
// does not know (reaping one does no harm), and cannot count on ECHILD.
#pragma once

#include "base/clock.h"
#include "base/maps.h"
#include "profile/profile.h"
#include "profile/trace.h"
#include "target/thread_state.h"

typedef struct WindowRunner WindowRunner;

typedef struct {
    uint32_t steps;    // at most TRACE_MAX_STEPS
    uint64_t time_ns;  // for the whole window
    uint64_t bytes;    // of the target's memory to copy
    uint64_t pause_ns; // for window_run(), if that is to be less; else 0
} WindowLimits;

#define WINDOW_DEFAULT_LIMITS \
    ((WindowLimits){ .steps = 100000, .time_ns = 30 * NS_PER_MS, .bytes = 64 << 20 })

typedef struct {
    Trace *trace; // never NULL, but it may be empty
    WindowEnd end;
    int32_t syscall; // its number for WINDOW_SYSCALL, else -1
    char *reason;    // for WINDOW_FAULT and WINDOW_UNTRANSLATABLE, else NULL
    uint64_t copied_bytes;
    uint64_t after_pause_ns; // that it ran on for
    bool cut_by_pause;       // it would have been longer with the thread stopped
} WindowResult;

// Called once a window for each distinct instruction. `bytes` is the code as it ran.
typedef SiteId WindowSiteFunc(void *context, uint64_t runtime_addr, const uint8_t *bytes,
                              size_t length);

WindowRunner *window_runner_new(void);
void window_runner_free(WindowRunner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WindowRunner, window_runner_free)

// Reads the thread's mappings and starts a sandbox that suits them, unless there is one. That keeps
// the work out of the pause.
bool window_prepare(WindowRunner *runner, pid_t tid, GError **error);
// Fails only if there is no window at all: the thread is gone or no sandbox could be started.
bool window_run(WindowRunner *runner, const ThreadState *state, const WindowLimits *limits,
                GError **error);
// The mappings that the latest window ran with. The caller frees them.
Maps *window_maps(const WindowRunner *runner);
// Must follow each successful window_run().
void window_finish(WindowRunner *runner, WindowSiteFunc *site_of, void *context,
                   WindowResult *result);

void window_result_clear(WindowResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WindowResult, window_result_clear)
