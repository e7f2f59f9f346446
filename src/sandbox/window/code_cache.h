// A sandbox's translated blocks, which last from one window to the next.
//
// Each window starts with none of them visible to the stub. Its first miss in a page of code
// compares that page's blocks with the target's bytes and shows those that still match. So exec,
// dlclose, a JIT or another process at the same address needs no special care.
#pragma once

#include "arch/x86/translate/logged.h"
#include "sandbox/window/mirror.h"

typedef struct CodeCache CodeCache;

typedef enum {
    CODE_READY,
    CODE_FULL,
    CODE_NOT_EXECUTABLE,
    CODE_UNTRANSLATABLE,
} CodeResult;

CodeCache *code_cache_new(Sandbox *sandbox, const Mirror *mirror);
void code_cache_free(CodeCache *cache);

// Hides all blocks, and drops them if little room is left. The stub must not be running.
void code_cache_next_window(CodeCache *cache);
// Makes the block at `runtime_addr` visible.
CodeResult code_cache_provide(CodeCache *cache, uint64_t runtime_addr);

// Ids are below this.
uint32_t code_cache_count(const CodeCache *cache);
// NULL unless a visible block has that id.
const LoggedBlock *code_cache_block(const CodeCache *cache, uint32_t id);
// NULL if no visible block starts there.
const StubBlock *code_cache_entry(const CodeCache *cache, uint64_t runtime_addr);
// The instruction of the block at `block_addr` that the sandbox's `code_addr` belongs to, or else
// the block's first.
uint64_t code_cache_origin(const CodeCache *cache, uint64_t block_addr, uint64_t code_addr);
// A visible block that the window has overwritten, or NULL.
const LoggedBlock *code_cache_overwritten(const CodeCache *cache);
