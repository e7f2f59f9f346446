// Turns the sandbox's log into a Trace. The log is untrusted, and may even change meanwhile.
#pragma once

#include "sandbox/window/code_cache.h"
#include "sandbox/window/window.h"

typedef struct {
    const CodeCache *cache;
    const StubShared *shared;
    uint64_t fs_base, gs_base;
    uint32_t max_steps;
    WindowSiteFunc *site_of;
    void *context;
    bool cut_short; // the block at rip had begun, and waits for memory that it will not get
} LogSource;

// Appends to `trace`, up to its limits. Returns false if the log is damaged.
bool log_reader_read(const LogSource *source, Trace *trace);
