// Trace windows: runs a stopped thread's next instructions in a sandbox and says what they did.
//
// Only window_run() needs the thread to be stopped:
//
//     window_prepare(runner, tid, &error);     // any time before the stop
//     window_run(runner, &state, &limits, &error);
//     ... resume the thread ...
//     window_finish(runner, site_of, context, &result);
//
// The target's memory is only read. One runner serves any number of threads, processes and users,
// one window at a time. Its sandbox is a child process that dies with the thread that calls these
// functions. It is never traced, so a caller that waits for any child must pass over pids that it
// does not know (reaping one does no harm), and cannot count on ECHILD.
#pragma once

#include "base/clock.h"
#include "profile/profile.h"
#include "profile/trace.h"
#include "target/thread_state.h"

typedef struct WindowRunner WindowRunner;

typedef struct {
    uint32_t steps;   // at most TRACE_MAX_STEPS
    uint64_t time_ns; // for the whole of window_run()
    uint64_t bytes;   // of the target's memory to copy
} WindowLimits;

#define WINDOW_DEFAULT_LIMITS \
    ((WindowLimits){ .steps = 200000, .time_ns = 30 * NS_PER_MS, .bytes = 64 << 20 })

typedef struct {
    Trace *trace; // never NULL, but it may be empty
    WindowEnd end;
    int32_t syscall; // its number for WINDOW_SYSCALL, else -1
    char *reason;    // for WINDOW_FAULT and WINDOW_UNTRANSLATABLE, else NULL
    uint64_t copied_bytes;
} WindowResult;

// Called once a window for each distinct instruction. `bytes` is the code as it ran.
typedef SiteId WindowSiteFunc(void *context, uint64_t runtime_addr, const uint8_t *bytes,
                              size_t length);

WindowRunner *window_runner_new(void);
void window_runner_free(WindowRunner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WindowRunner, window_runner_free)

// Starts a sandbox that suits the thread, unless there is one. It only keeps that work out of the
// pause: window_run() does it otherwise.
bool window_prepare(WindowRunner *runner, pid_t tid, GError **error);
// Fails only if there is no window at all: the thread is gone or no sandbox could be started.
bool window_run(WindowRunner *runner, const ThreadState *state, const WindowLimits *limits,
                GError **error);
// Must follow each successful window_run().
void window_finish(WindowRunner *runner, WindowSiteFunc *site_of, void *context,
                   WindowResult *result);

void window_result_clear(WindowResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WindowResult, window_result_clear)
