// The code mappings of a process. Forked processes share one Layout until it changes.
#pragma once

#include "capture/module.h"

#define LAYOUT_MAX_MAPPINGS 16384
#define LAYOUT_MAX_TOTAL_MAPPINGS (1 << 21)

typedef struct {
    uint64_t start, end; // runtime addresses
    uint64_t file_base;  // the runtime address of file offset 0
    uint64_t inode;
    Module *module; // NULL for generated code, which is the process's own even after a fork
    uint64_t bias;  // runtime address less ELF address; known once `placed`
    bool placed;
} CodeMapping;

typedef struct {
    GArray *mappings; // CodeMapping, by address
    unsigned users;
    size_t *total; // of the mappings in all Layouts
} Layout;

Layout *layout_new(size_t *total);
Layout *layout_share(Layout *layout);
void layout_release(Layout *layout);

// Cuts the addresses out of whatever holds them, and puts `mapping` there unless it is NULL. Past
// a limit it returns false and changes nothing.
bool layout_set(Layout **layout, uint64_t start, uint64_t end, const CodeMapping *mapping);
// NULL if none holds the address. It lasts until the Layout changes.
CodeMapping *layout_find(const Layout *layout, uint64_t runtime_addr);
