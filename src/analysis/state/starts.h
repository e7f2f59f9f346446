// The start of each trace window, kept for the steps that run the model more than once.
//
// A window begins at a random moment, so its start is a fair sample of the run.
#pragma once

#include "profile/profile.h"
#include "profile/trace.h"

typedef struct {
    const Window *window;
    Trace *trace;  // not empty
    double weight; // as for model_run()
} WindowStart;

// An empty array of WindowStart.
GArray *starts_new(void);
// Copies the start of the trace. Memory is bounded, so the more windows the profile has, the less
// it keeps of each.
void starts_add(GArray *starts, const Profile *profile, const Window *window, const Trace *trace,
                double weight);
// A copy of the first steps of a trace.
Trace *starts_cut(const Trace *trace, guint most_steps);

static inline const WindowStart *starts_get(const GArray *starts, guint index)
{
    return &g_array_index(starts, WindowStart, index);
}
