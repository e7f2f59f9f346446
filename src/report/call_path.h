// The calls that led to the culprit of a Portion.
//
// A sample's stack belongs to the instruction where it landed. That may be in another function
// than the culprit, since a sample can skid into a call or out of a return.
#pragma once

#include "report/portions.h"

// An instruction and the calls that led to it, from the innermost outwards.
typedef struct {
    CodeLevel level;
    SiteId next_call; // a call that comes before those of `stack`, or NO_ID
    StackId stack;
} CallPath;

typedef struct CallPaths CallPaths;

CallPaths *call_paths_new(const Profile *profile);
void call_paths_free(CallPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallPaths, call_paths_free)

// The path at its innermost level, which is that of portion_site().
CallPath call_path_of(CallPaths *paths, const Portion *portion);
// Moves one level outwards, where an inlined call is a level too. Returns false at the outermost.
bool call_path_step(const Profile *profile, CallPath *path);
// Moves to the next call instruction, past any inlined calls. Returns false if there is none.
bool call_path_step_call(const Profile *profile, CallPath *path);
// Moves outwards to own code, unless the path is there already. Returns false if it has none.
bool call_path_find_own(const Report *report, CallPath *path);
