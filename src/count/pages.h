// The executable pages of one address space: what they hold, and which fragments depend on them.
#pragma once

#include "base/maps.h"

typedef struct {
    uint64_t runtime_addr;
    bool library;
    uint8_t *bytes;    // NULL if a store could change them: the page is writable or shared
    GArray *fragments; // uint32_t
} CodePage;

typedef struct CodePages CodePages;

// The pages that have been read. Address spaces that share a code cache share these too.
GHashTable *code_page_table_new(void);
void code_page_table_copy(GHashTable *copy, GHashTable *table);

// Call code_pages_use() before any function that reads or drops a page.
CodePages *code_pages_new(pid_t tid, GError **error);
void code_pages_free(CodePages *pages);
void code_pages_use(CodePages *pages, GHashTable *table);
// As last read.
const Maps *code_pages_maps(const CodePages *pages);

// Reads the mappings again if they are out of date or show no code at the address, and says whether
// it did. `tid` is any live thread.
bool code_pages_refresh(CodePages *pages, pid_t tid, uint64_t runtime_addr);
// Whether the last attempt was refused.
bool code_pages_are_denied(const CodePages *pages);
// Says that the mappings are out of date.
void code_pages_doubt(CodePages *pages);
// By the mappings as last read.
bool code_pages_hold_code(const CodePages *pages, uint64_t start, uint64_t end);

// NULL if the page is not executable.
const CodePage *code_pages_get(CodePages *pages, uint64_t runtime_addr);
// As CountSource's `read`. The fragment is added to each page that is read.
size_t code_pages_read(CodePages *pages, uint32_t fragment, uint64_t runtime_addr, uint8_t *bytes,
                       size_t size, bool *changeable);
// How many of the bytes lie in pages that have been read before.
size_t code_pages_known_bytes(const CodePages *pages, uint64_t runtime_addr, size_t size);
// Reads any memory of the process.
bool code_pages_peek(const CodePages *pages, uint64_t runtime_addr, void *bytes, size_t size);

// Forgets the pages in a range, and returns the fragments (uint32_t) that depended on them.
GArray *code_pages_drop(CodePages *pages, uint64_t start, uint64_t end);
// A page in the range whose bytes have changed although no store could change them, or 0.
uint64_t code_pages_find_changed(const CodePages *pages, uint64_t start, uint64_t end);
