// A made-up run: some code, windows through it, and samples. Instructions are named by their
// position in the code, from 0, which is also their SiteId.
#pragma once

#include "profile/trace.h"
#include "report/report.h"

typedef struct {
    Profile *profile;
    Trace *trace; // the window being written
    Report *report;
    GRand *random;
} Scene;

// `code` is Intel syntax, with semicolons between the instructions. A branch's target is ignored.
Scene *scene_new(const char *code);
void scene_free(Scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

// Executes the instructions from `first` to `last`. Each one that accesses memory takes the next
// of the addresses. A branch counts as taken unless the instruction after it runs next.
void scene_run(Scene *scene, SiteId first, SiteId last, const uint64_t *addresses);
void scene_end_window(Scene *scene, ThreadId thread);
void scene_sample(Scene *scene, SiteId site, SampleKind kind, uint64_t count);

// Ends any open window, draws up the report, and checks that its shares add up.
const Report *scene_report(Scene *scene, const ReportOptions *options);
// Asserts that the first finding is this one, and returns it.
const Finding *scene_expect(Scene *scene, SiteId culprit, Cause cause);
