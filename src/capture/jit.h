// Code that has no file: its bytes come from the live process, and its names from the
// /tmp/perf-PID.map and jitdump files that compilers write for perf.
#pragma once

#include "binary/file_root.h"
#include "binary/symbols.h"

typedef struct Jit Jit;

// Unless `live`, the bytes come from the jitdump too. `root` is the process's, and its folder's
// name must outlive the result.
Jit *jit_new(int32_t pid, bool live, FileRoot root);
void jit_free(Jit *jit);
// `path` is that of the process's jitdump.
void jit_use_dump(Jit *jit, const char *path);
// Says that the process's memory is gone, and its id free for another.
void jit_end(Jit *jit);
// Reads what the files have gained. jit_function() does so now and then.
void jit_read_names(Jit *jit);

// Copies up to `size` bytes and returns how many.
size_t jit_read(Jit *jit, uint64_t runtime_addr, uint8_t *bytes, size_t size);
// The latest function at the address. Its name lasts until the next call.
bool jit_function(Jit *jit, uint64_t runtime_addr, Symbol *function);
