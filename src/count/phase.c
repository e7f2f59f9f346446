#include "count/phase.h"

#include "count/harvest.h"

#include <elf.h>

enum { MAX_BYTES_BEFORE_EXIT = 32 };

void phase_begin(CountSpace *space)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", space->pid);
    g_autofree Elf64_auxv_t *entries = NULL;
    gsize size = 0;

    g_file_get_contents(path, (char **)&entries, &size, NULL);
    for (size_t i = 0; i < size / sizeof *entries; i++)
        if (entries[i].a_type == AT_ENTRY)
            space->watched = entries[i].a_un.a_val;
    if (space->watched)
        count_cache_add_boundary(space->cache, space->watched);
    else
        space->phase = PHASE_RUNNING;
}

bool phase_ends_at(const CountSpace *space, uint64_t runtime_addr)
{
    return space->phase == PHASE_ENTERED || (space->watched && runtime_addr == space->watched);
}

// The first branch after main()'s return address, if that is a direct call.
static uint64_t find_exit(const CountSpace *space, uint64_t stack_addr)
{
    uint8_t bytes[MAX_BYTES_BEFORE_EXIT];
    uint64_t return_addr;
    Insn insn;

    if (!code_pages_peek(space->pages, stack_addr, &return_addr, sizeof return_addr) ||
        !code_pages_peek(space->pages, return_addr, bytes, sizeof bytes))
        return 0;
    for (size_t at = 0; insn_decode(bytes + at, sizeof bytes - at, 64, &insn);) {
        at += insn.length;
        if (insn.flow == FLOW_CALL && !insn.indirect)
            return return_addr + at + (uint64_t)insn.immediate;
        if (insn.flow != FLOW_NEXT)
            break;
    }
    return 0;
}

static uint64_t find_end(CountSpace *space, const struct user_regs_struct *regs)
{
    if (space->phase == PHASE_STARTING)
        return code_pages_get(space->pages, regs->rdi) ? regs->rdi : 0;
    return space->phase == PHASE_RUNNING ? find_exit(space, regs->rsp) : 0;
}

void phase_advance(CountSpace *space, const struct user_regs_struct *regs)
{
    harvest_all(space);
    count_cache_add_boundary(space->cache, regs->rip); // for the next process that comes this way
    space->phase++;
    space->watched = find_end(space, regs);
    if (space->phase == PHASE_STARTING && !space->watched)
        space->phase = PHASE_RUNNING;
    if (space->watched)
        count_cache_add_boundary(space->cache, space->watched);
}
