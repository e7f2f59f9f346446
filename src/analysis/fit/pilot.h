// The start of each window with its outcomes, cut into excerpts that can be timed again and again.
#pragma once

#include "analysis/state/starts.h"
#include "model/correction.h"
#include "model/footprint.h"

// Steps before `first` and from `end` on only fill the pipeline and keep it full.
typedef struct {
    const Step *steps;
    const Outcome *outcomes; // without corrections
    uint32_t first, end, step_count;
    double step_weight; // how much of the run each of its steps stands for
} Excerpt;

enum { EXCERPT_MOST_STEPS = 2112 };

typedef struct Pilot Pilot;

// Borrows the WindowStarts.
Pilot *pilot_new(const GArray *starts);
void pilot_free(Pilot *pilot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pilot, pilot_free)

// Runs the starts through the caches and the predictor, once. The Excerpts that it returns
// point into the Pilot.
GArray *pilot_excerpts(Pilot *pilot, InsnTable *insns, const Footprints *footprints);
