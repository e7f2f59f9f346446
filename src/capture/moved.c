#include "capture/moved.h"

#include "base/remote.h"

#define HUGE_PAGE_BYTES (UINT64_C(2) << 20)
#define COMPARED_BYTES 4096
// Breakpoints and patches change a few bytes of a copy. Unrelated code agrees in far fewer.
#define LEAST_AGREEMENT 0.9

typedef enum {
    COPY_UNKNOWN, // the process has gone, or has yet to fill the memory
    COPY_SAME,
    COPY_DIFFERENT,
} CopyVerdict;

static CopyVerdict compare_with_file(const Process *process, const CodeMapping *code,
                                     uint64_t runtime_addr)
{
    uint8_t in_file[COMPARED_BYTES], in_memory[COMPARED_BYTES];
    const Binary *binary = code->module->binary;
    size_t filled = 0, same = 0;

    if (!binary || process->exited || !binary_is_intact(binary))
        return COPY_UNKNOWN;
    size_t size = binary_read(binary, runtime_addr - code->bias, in_file, sizeof in_file);
    size = remote_read(process->pid, runtime_addr, in_memory, size);
    for (size_t i = 0; i < size; i++) {
        filled += in_memory[i] != 0;
        same += in_memory[i] && in_memory[i] == in_file[i];
    }
    if (!filled)
        return COPY_UNKNOWN;
    return (double)same >= LEAST_AGREEMENT * (double)filled ? COPY_SAME : COPY_DIFFERENT;
}

// Unmapping is not reported, so a compiler's area may lie where an unloaded library did. It would
// hardly be whole huge pages of that library's code and no more.
static bool is_huge_pages_of(const CodeMapping *code, const Mapping *anonymous)
{
    return anonymous->start % HUGE_PAGE_BYTES == 0 && anonymous->end % HUGE_PAGE_BYTES == 0 &&
           anonymous->end - HUGE_PAGE_BYTES < code->end;
}

bool moved_from_layout(Catalog *catalog, Process *process, const Mapping *anonymous)
{
    CodeMapping *code = layout_find(process->layout, anonymous->start);
    CopyVerdict verdict = COPY_UNKNOWN;

    if (!code || !code->module || code->module->jit)
        return false;
    if (catalog->live && anonymous->end <= code->end) {
        if (!code->placed)
            catalog_place(catalog, code);
        verdict = compare_with_file(process, code, anonymous->start);
    }
    return verdict == COPY_UNKNOWN ? is_huge_pages_of(code, anonymous) : verdict == COPY_SAME;
}

// A binary's data follows its code, and the mapping of its data never starts at offset 0.
bool moved_from_neighbour(Catalog *catalog, Process *process, const Mapping *anonymous,
                          const Mapping *neighbour, CodeMapping *code)
{
    Module *module = neighbour->file_offset ? catalog_live_file(catalog, process, neighbour) : NULL;

    if (!module)
        return false;
    uint64_t file_base = neighbour->start - neighbour->file_offset;
    uint64_t bias = file_base - binary_offset_to_addr(module->binary, neighbour->file_offset,
                                                      neighbour->end - neighbour->start, false);
    *code = (CodeMapping){ anonymous->start, anonymous->end, file_base,     neighbour->inode,
                           module,           bias,           .placed = true };
    return compare_with_file(process, code, anonymous->start) == COPY_SAME;
}
