// What the user may say about an input that cannot say it itself.
#pragma once

#include "base/progress.h"

// Any member may be NULL.
typedef struct {
    const char *symfs;        // perf.data: the folder that stands for the recording host's /
    const char *vmlinux;      // perf.data: the recording host's kernel, with symbols
    const char *encoding;     // a listing's, if it is not UTF-8
    char *const *source_maps; // perf.data: for source_map_path()
    Progress *progress;
} LoadOptions;
