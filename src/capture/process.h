// One process, from its fork or exec to its next exec.
#pragma once

#include "capture/layout.h"

typedef struct {
    int32_t pid;
    SpaceId space;
    Layout *layout;
    FileRoot root;
    Module *generated; // NULL until it is needed
    bool exited;
    uint64_t next_search_ns; // until then /proc is not searched for an unknown address
} Process;

// Takes over the layout.
Process *process_new(int32_t pid, SpaceId space, Layout *layout, FileRoot root);
void process_free(Process *process);
// Says that its memory is gone.
void process_end(Process *process);
// Reads the user and root folder of a live process. Returns false, with no change, if it is gone.
bool process_read_root(Process *process, Profile *profile);
