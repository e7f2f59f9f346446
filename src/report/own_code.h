// Tells the user's own code from library code: that of the system, the toolchain or a package
// registry. Hotspots are in own code, since that is where the user can act.
//
// Code with line information is judged by the path of its source file, so a library that was
// inlined or linked statically is still a library. Code without is judged by its binary and by its
// function's name.
#pragma once

#include "profile/profile.h"

// One level of a call stack in which inlined calls count as calls.
typedef struct {
    SiteId site;   // the instruction that is running at this level
    FrameId frame; // the site's frame or one that it was inlined into; NO_ID without lines
} CodeLevel;

// The user's corrections. Each is NULL or a NULL-terminated list of texts, which are looked for in
// the paths of source files and in the file names of binaries. `not_own` wins.
typedef struct {
    char *const *own, *const *not_own;
} OwnOverrides;

typedef struct OwnCode OwnCode;

OwnCode *own_code_new(const Profile *profile, OwnOverrides overrides);
void own_code_free(OwnCode *own_code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwnCode, own_code_free)

bool own_code_holds(const OwnCode *own_code, CodeLevel level);

// The name of the function at this level, which may be inlined; NULL if it has none.
const char *code_level_function(const Profile *profile, CodeLevel level);
// Its frame if that has a file and a line, else NULL.
const Frame *code_level_line(const Profile *profile, CodeLevel level);
