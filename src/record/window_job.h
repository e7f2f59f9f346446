// A window on its way from the supervisor to the collector.
//
// The collector can be busy with debug information for a second or more, and there is only one
// sandbox. So a third thread reads each window's log, which frees the sandbox for the next, and the
// trace waits here with its instructions not yet named.
#pragma once

#include "arch/insn.h"
#include "capture/capture.h"
#include "sandbox/window/window.h"

typedef struct WindowJob {
    WindowResult result;
    GArray *instructions; // by the SiteId that the trace has for now
    uint64_t pause_ns;
    GAsyncQueue *done; // gets one item, once `result` is filled in
} WindowJob;

typedef struct {
    uint64_t runtime_addr;
    uint8_t bytes[INSN_MAX_BYTES], length;
} RanInstruction;

WindowJob *window_job_new(uint64_t pause_ns);
void window_job_free(WindowJob *job);

// Calls window_finish().
void window_job_read(WindowJob *job, WindowRunner *runner);
// The job is the collector's after this.
void window_job_hand_over(WindowJob *job);
// Waits for that, and gives the trace's steps their sites in the Profile.
void window_job_name_sites(WindowJob *job, Capture *capture, pid_t pid);
