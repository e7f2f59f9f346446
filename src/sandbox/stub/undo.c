// Keeps each page as it was before a replay first wrote to it, so that memory can be rewound.
#include "sandbox/stub/stub.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

// Each may split a mapping in three, and a process has 65,530 mappings unless the host says more.
#define MAX_PIECES 28000

typedef struct {
    uint64_t *words, *copy;
    uint64_t size;
} Piece;

static struct {
    Piece pieces[MAX_PIECES];
    size_t count;
    uint64_t used_bytes;
} undo;

static const ReplaySpan *span_at(uint64_t runtime_addr)
{
    size_t low = 0, high = STUB_REPLAY_SHARED->span_count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        const ReplaySpan *span = &STUB_REPLAY_SHARED->spans[middle];

        if (runtime_addr < span->start)
            high = middle;
        else if (runtime_addr >= span->end)
            low = middle + 1;
        else
            return span;
    }
    return NULL;
}

bool undo_save(uint64_t fault_addr)
{
    const ReplaySpan *span = span_at(fault_addr);

    if (!span || undo.count == MAX_PIECES)
        return false;
    uint64_t start = fault_addr & -span->granule_bytes, end = start + span->granule_bytes;

    start = start < span->start ? span->start : start;
    uint64_t size = (end > span->end ? span->end : end) - start;
    if (size > REPLAY_UNDO_BYTES - undo.used_bytes ||
        STUB_TRY(SYS_mprotect, start, size, PROT_READ | PROT_WRITE) < 0)
        return false;
    Piece *piece = &undo.pieces[undo.count++];

    *piece = (Piece){ (uint64_t *)start,
                      (uint64_t *)(STUB_BASE + REPLAY_UNDO_OFFSET + undo.used_bytes), size };
    memcpy(piece->copy, piece->words, size);
    undo.used_bytes += size;
    return true;
}

void undo_rewind(void)
{
    for (size_t i = 0; i < undo.count; i++)
        memcpy(undo.pieces[i].words, undo.pieces[i].copy, undo.pieces[i].size);
}

uint64_t undo_size(void)
{
    return undo.used_bytes;
}

void undo_forget(void)
{
    for (size_t i = 0; i < undo.count; i++)
        STUB_MUST(SYS_mprotect, undo.pieces[i].words, undo.pieces[i].size, PROT_READ);
    undo.count = undo.used_bytes = 0;
}

// A sum over changed words alone, so that it does not depend on which pieces earlier runs saved.
uint64_t undo_digest(void)
{
    uint64_t digest = 0;

    for (const Piece *piece = undo.pieces; piece < undo.pieces + undo.count; piece++) {
        for (size_t i = 0; i < piece->size / sizeof(uint64_t); i++) {
            if (piece->words[i] != piece->copy[i])
                digest += stub_mix(stub_mix((uint64_t)&piece->words[i]) ^ piece->words[i]);
        }
    }
    return digest;
}

void undo_init(void)
{
    STUB_MUST(SYS_mmap, STUB_BASE + REPLAY_UNDO_OFFSET, REPLAY_UNDO_BYTES, PROT_READ | PROT_WRITE,
              STUB_REPLAY_MAP_FLAGS, -1);
    STUB_TRY(SYS_madvise, STUB_BASE + REPLAY_UNDO_OFFSET, REPLAY_UNDO_BYTES, MADV_HUGEPAGE);
}
