// Which variants are tried on which findings, and what they are called.
#pragma once

#include "prove/plan/candidate.h"

typedef enum {
    METHOD_PATCH,        // the variant of its `kind` is timed
    METHOD_DIRECT_CALLS, // its binary's calls skip their stubs
    METHOD_TRAIN,  // the branch predictor is trained; this and the next advance a loaded snapshot
    METHOD_LINEAR, // the code is compared with its linear trace
} RemedyMethod;

typedef struct {
    RemedyId id;
    VariantKind kind; // VARIANT_SAME for all methods but the first
    unsigned causes;  // a bit for each that it answers
    // Whether the instruction is of the right sort. The variant has its own demands too.
    bool (*suits)(const Candidate *candidate);
    RemedyMethod method;
    PatchExtent extent;
    bool general;    // it is also tried on an instruction that the user names or a next suspect,
                     // whatever its cause
    bool whole_line; // other loads from the same cache line change too
    bool partial;    // it removes only some of the cost, so a small gain proves nothing
    bool real_fix;   // it is no stand-in, so its gain is right even if it is partial and small
} Remedy;

// Adds the `const Remedy *` that can be tried. If there is none, says why.
ExperimentProblem remedy_choose(const Candidate *candidate, GPtrArray *chosen);
bool remedy_is_for_misses(const Remedy *remedy);
// The code whose time it is measured against.
const ReferenceScope *remedy_reference(const Remedy *remedy, const Candidate *candidate);
// Training and linear traces speed up other code too: whether only the time that lands just behind
// the branch can be counted, and the part of the scope's gain that the run would see from the
// candidate.
bool remedy_is_by_landing(const Remedy *remedy, const Candidate *candidate);
double remedy_own_part(const Remedy *remedy, const Candidate *candidate);
// Whether it may leave much of the cost in place, by its nature or on copies that it cannot change.
bool remedy_is_partial(const Remedy *remedy, const Candidate *candidate);
// A patch for one of those.
Patch *remedy_patch(const Remedy *remedy, const Candidate *candidate, uint64_t bias);
