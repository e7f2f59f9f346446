// The timing model: from trace windows to facts about each instruction, among them who would be
// to blame for the samples that land on it.
#pragma once

#include "model/correction.h"
#include "model/facts.h"
#include "model/footprint.h"
#include "model/insn_table.h"

typedef struct Model Model;

// The footprints must hold all the windows already. The model adds to `facts`.
Model *model_new(InsnTable *insns, const Footprints *footprints, Facts *facts);
void model_free(Model *model);

// Borrows a correction for each site, and applies them to the windows that follow.
void model_correct(Model *model, const Correction *by_site);

// `weight` is how much of the run the window stands for, in any unit. It takes over the trace,
// which is not empty, and times it in another thread while the caller goes on: the facts are whole
// after model_free().
void model_run(Model *model, const Window *window, Trace *trace, double weight);
