// Copies the source lines of hot code into a Profile.
//
// Debug information can name any path. A file is read only if it looks like source code, and only
// with the rights of the user who could have chosen the name.
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

typedef struct Sources Sources;

// Where a path was named.
typedef struct {
    Binary *binary;
    uint64_t elf_addr;
    FileRoot root; // of the process that ran the binary
} SourceOrigin;

Sources *sources_new(Profile *profile);
void sources_free(Sources *sources);
// As for source_map_path().
void sources_set_maps(Sources *sources, char *const *maps);

// Reads the file, judges whether it is the one that was compiled, and returns its row.
FileId sources_add_file(Sources *sources, const char *path, SourceOrigin origin);
// Adds the lines around the frame's, and around each call that it was inlined at.
void sources_add_lines(Sources *sources, FrameId frame);
