// Finds the file behind each mapping, and owns the Modules, one for each distinct binary.
//
// A live process's file is opened at once, as it may soon be deleted. Otherwise a file is opened
// when an address first falls in it.
#pragma once

#include "capture/mapping.h"
#include "capture/process.h"

typedef struct {
    Profile *profile;
    Sources *sources;
    bool live, foreign;
    char *symfs, *vmlinux;   // or NULL
    GHashTable *by_key;      // a text that identifies the file, to its Module
    GHashTable *by_build_id; // interned, to the Module that stands for its copies
    GPtrArray *modules;
} Catalog;

void catalog_init(Catalog *catalog, Profile *profile, bool live);
void catalog_clear(Catalog *catalog);

// Whether a mapping with this path has no file behind it.
bool catalog_is_anonymous(const char *path);
// NULL for generated code.
Module *catalog_module(Catalog *catalog, Process *process, const Mapping *mapping);
// The same for any mapping of a live process, but NULL unless its file opens as a binary.
Module *catalog_live_file(Catalog *catalog, Process *process, const Mapping *mapping);
// The Module of the process's generated code.
Module *catalog_generated(Catalog *catalog, Process *process);
// The Module of addresses that no mapping holds.
Module *catalog_unmapped(Catalog *catalog, bool in_kernel);
// Opens the mapping's file if need be, and works out its bias.
void catalog_place(Catalog *catalog, CodeMapping *mapping);
