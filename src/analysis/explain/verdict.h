// Decides what timings show. The functions depend on their arguments alone.
#pragma once

#include "report/report.h"

// An instruction that saves under this part of the time that it seemed to hold was wrongly blamed.
#define VERDICT_FAIR_PART (1.0 / 3)

// What is known of one variant of one instruction. All figures are shares of the run.
typedef struct {
    double low, high; // the saving that was timed, before it is widened
    double blame, bar;
    bool partial;  // the variant may leave much of the cost in place
    bool real_fix; // it is no stand-in, so its gain is right however small
} VerdictFacts;

typedef struct {
    ExperimentProblem problem; // why the result is withheld
    bool is_final;             // more timings would not change that, nor a saving under the bar
    bool drops_range;          // which would otherwise keep other variants from acquitting
} Verdict;

Verdict verdict_of(VerdictFacts facts);

// The instruction is acquitted if no variant could save so much. `finding` may be NULL.
double verdict_bar(const Report *report, const Finding *finding, SiteId site);

typedef enum { SAVING_UNKNOWN, SAVING_CONFIRMED, SAVING_ACQUITTED } SavingVerdict;

// What all the experiments on one instruction show. `decisive` may be NULL. It gets the one that
// saves most, or for SAVING_UNKNOWN the one whose problem says why; NULL if there is none.
SavingVerdict verdict_of_all(const GPtrArray *experiments, double bar, const Experiment **decisive);
