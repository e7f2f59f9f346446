#include "count/memory.h"

#include "base/error.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define AREA_BYTES ((sizeof(CountSlots) + PAGE_SIZE - 1) & PAGE_MASK)

// `runtime_addr` is where the program has mapped the next area, or -1 if it could not.
static SlotArea *add_area(CountMemory *memory, int64_t runtime_addr)
{
    size_t offset = memory->areas->len * AREA_BYTES;
    SlotArea area = { runtime_addr < 0 ? NULL : shared_file_extend(memory->fd, offset, AREA_BYTES),
                      (uint64_t)runtime_addr, false };

    if (!area.slots)
        return NULL;
    area.slots->old_mask_addr = area.runtime_addr + offsetof(CountSlots, old_mask);
    g_ptr_array_add(memory->areas, g_memdup2(&area, sizeof area));
    return memory->areas->pdata[memory->areas->len - 1];
}

static void area_free(gpointer data)
{
    munmap(((SlotArea *)data)->slots, AREA_BYTES);
    g_free(data);
}

CountMemory *count_memory_new(Injection *injection)
{
    g_autoptr(CountMemory) memory = g_new(CountMemory, 1);
    int64_t fd = injection_share_file(injection, &memory->fd);

    memory->areas = g_ptr_array_new_with_free_func(area_free);
    const SlotArea *area =
        fd < 0 ? NULL
               : add_area(memory, INJECT(injection, mmap, 0, AREA_BYTES, PROT_READ | PROT_WRITE,
                                         MAP_SHARED, (uint64_t)fd));
    injection_close(injection, fd);
    if (!area || INJECT(injection, madvise, area->runtime_addr, AREA_BYTES, MADV_DONTFORK))
        return NULL;
    return g_steal_pointer(&memory);
}

void count_memory_free(CountMemory *memory)
{
    g_ptr_array_unref(memory->areas);
    if (memory->fd >= 0)
        close(memory->fd);
    g_free(memory);
}

// The program has no descriptor for the file, but mremap() can map it again from a page that it
// has, and beyond.
static SlotArea *map_next_area(CountMemory *memory, pid_t tid, uint64_t syscall_addr,
                               GError **error)
{
    const SlotArea *last = memory->areas->pdata[memory->areas->len - 1];
    Injection injection = injection_begin(tid, syscall_addr, 0);
    int64_t addr = INJECT(&injection, mremap, last->runtime_addr + AREA_BYTES - PAGE_SIZE, 0,
                          PAGE_SIZE + AREA_BYTES, MREMAP_MAYMOVE);

    injection_end(&injection);
    SlotArea *area = add_area(memory, addr < 0 ? addr : addr + (int64_t)PAGE_SIZE);
    if (!area && errno != ESRCH)
        error_from_errno(error, "cannot map the counters of thread %d", tid);
    return area;
}

SlotArea *count_memory_take_area(CountMemory *memory, pid_t tid, uint64_t syscall_addr,
                                 GError **error)
{
    SlotArea *area = NULL;

    for (guint i = 0; !area && i < memory->areas->len; i++)
        if (!((SlotArea *)memory->areas->pdata[i])->in_use)
            area = memory->areas->pdata[i];
    if (!area)
        area = map_next_area(memory, tid, syscall_addr, error);
    if (area)
        area->in_use = true;
    return area;
}

bool count_memory_overlaps(const CountMemory *memory, uint64_t start, uint64_t end)
{
    for (guint i = 0; i < memory->areas->len; i++) {
        const SlotArea *area = memory->areas->pdata[i];

        if (start < area->runtime_addr + AREA_BYTES && area->runtime_addr < end)
            return true;
    }
    return false;
}

uint64_t count_memory_counter(const CountMemory *memory, uint32_t exit)
{
    uint64_t sum = 0;

    for (guint i = 0; i < memory->areas->len; i++)
        sum += __atomic_load_n(&((SlotArea *)memory->areas->pdata[i])->slots->counters[exit],
                               __ATOMIC_RELAXED);
    return sum;
}
