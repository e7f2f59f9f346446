// What the files that implement capture.h share.
#pragma once

#include "capture/capture.h"
#include "capture/catalog.h"
#include "capture/kernel.h"
#include "capture/pace.h"

struct Capture {
    Catalog catalog;
    GHashTable *processes; // pid to Process
    GQueue exited;         // pids, the oldest first
    PaceMeter *paces;
    KernelMeter *kernel;
    size_t mapping_count;
    SpaceId space_count;
    GArray *swept; // bool, by SiteId: its function has been added
};

// A runtime address, resolved.
typedef struct {
    Module *module;
    uint64_t elf_addr;
} CodePlace;

// The process, made if it is new.
Process *capture_process(Capture *capture, int32_t pid);
// Where the address is by the mappings known now. `module` is NULL if none holds it.
CodePlace capture_known_place(Capture *capture, int32_t pid, uint64_t runtime_addr);
// The same, but it looks in /proc for a live process's new mappings.
CodePlace capture_place(Capture *capture, int32_t pid, uint64_t runtime_addr);
