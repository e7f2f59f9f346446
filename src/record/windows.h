// The trace windows of one recording. The supervisor takes one while its thread is stopped, a
// thread of this module's reads its log, and the collector stores it.
#pragma once

#include "prove/replay/snapshot_store.h"
#include "record/notes.h"

typedef struct Windows Windows;

// `max_pause_ns` is 0 if a thread may be stopped for the whole of a window.
Windows *windows_new(uint64_t max_pause_ns);
// Offers the snapshots each thread that is stopped for a window. It may be NULL.
void windows_offer_to(Windows *windows, SnapshotStore *snapshots);
void windows_free(Windows *windows);

// For the supervisor. `wall_ns` is since the recording began.
// Starts a sandbox for the first process, so that it is ready by the time that a window is due.
void windows_expect(Windows *windows, pid_t pid);
void windows_add_cpu(Windows *windows, uint64_t cpu_ns);
// `thread_stop` is NULL if the thread is not stopped yet.
bool windows_are_due(Windows *windows, const ThreadStop *thread_stop, uint64_t wall_ns);
// Posts a note of the window, or a warning. `span_ns` is the CPU time that it stands for.
// False if it took none, in which case a later stop will.
bool windows_take(Windows *windows, const ThreadStop *thread_stop, uint64_t span_ns, Notes *notes);
// Waits until the sandbox is idle. It may die with the supervisor's thread.
void windows_await(Windows *windows);

// For the collector. `window` has its thread and time.
void windows_store(Windows *windows, const Note *note, Window window, Capture *capture,
                   Profile *profile);
// Warns if many windows were lost.
void windows_finish(const Windows *windows, Profile *profile);
