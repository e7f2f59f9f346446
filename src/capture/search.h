// Looks for a binary that ran earlier, perhaps on another host.
#pragma once

#include "binary/binary.h"

typedef struct {
    const char *path;
    const char *build_id; // or NULL; a file with another is never accepted
    uint64_t inode;       // or 0; without a build id, it must match unless `root` is another
    const FileRoot *root;
    const char *vmlinux; // or NULL
    bool ran_here;       // under the kernel that is running now
} BinarySearch;

// Each sets `*binary` and returns NULL, or returns the Object's problem.
const char *search_file(BinarySearch search, Binary **binary);
const char *search_vdso(BinarySearch search, Binary **binary);
const char *search_kernel(BinarySearch search, Binary **binary);
