#include "count/memory.h"

#include "base/error.h"
#include "count/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// Below AddressSanitizer's shadow.
#define HIGHEST_ARENA_ADDR (0x7f000000 - COUNT_ARENA_BYTES)
#define AREA_BYTES ((sizeof(CountSlots) + PAGE_SIZE - 1) & PAGE_MASK)

#define CALL(injection, name, ...) \
    injection_call(injection, SYS_##name, (uint64_t[6]){ __VA_ARGS__ })

// Grows the file by `size`, and maps the new part into unskid.
static void *extend(const CountMemory *memory, size_t offset, size_t size)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < offset + size) {
        errno = EFBIG;
        return NULL;
    }
    if (ftruncate(memory->fd, (off_t)(offset + size)))
        return NULL;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, (off_t)offset);
    return bytes == MAP_FAILED ? NULL : bytes;
}

// `runtime_addr` is where the program has mapped the next area, or -1 if it could not.
static SlotArea *add_area(CountMemory *memory, int64_t runtime_addr)
{
    size_t offset = COUNT_ARENA_BYTES + memory->areas->len * AREA_BYTES;
    SlotArea area = { runtime_addr < 0 ? NULL : extend(memory, offset, AREA_BYTES),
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

static int64_t map_arena(Injection *injection, uint64_t fd, uint64_t addr, uint64_t fixed)
{
    return CALL(injection, mmap, addr, COUNT_ARENA_BYTES, PROT_READ | PROT_EXEC, MAP_SHARED | fixed,
                fd);
}

// A program that is not position-independent has its heap in the lowest 2 GiB, where it would grow
// into the arena. The heap is still empty, so this moves its start, and returns the room that
// leaves; or 0.
static uint64_t make_room_below_heap(Injection *injection)
{
    uint64_t start = ((uint64_t)CALL(injection, brk, 0) + PAGE_SIZE - 1) & PAGE_MASK;
    uint64_t end = start + COUNT_ARENA_BYTES;

    if (!start || start > HIGHEST_ARENA_ADDR || (uint64_t)CALL(injection, brk, end) != end)
        return 0;
    CALL(injection, munmap, start, COUNT_ARENA_BYTES);
    return start;
}

// A forked child runs these calls from the arena that it replaces, so the code must be there first.
static bool add_arena(CountMemory *memory, Injection *injection, uint64_t fd,
                      const CountMemory *parent)
{
    uint8_t *arena = extend(memory, 0, COUNT_ARENA_BYTES);
    int64_t addr = parent ? parent->code.arena_addr
                          : (int64_t)(make_room_below_heap(injection) ?: HIGHEST_ARENA_ADDR);

    if (!arena)
        return false;
    while (!parent && addr > 0 && map_arena(injection, fd, (uint64_t)addr, MAP_FIXED_NOREPLACE) < 0)
        addr = errno == EEXIST ? addr - COUNT_ARENA_BYTES : -1;
    count_code_init(&memory->code, arena, (uint32_t)MAX(addr, 0));
    return parent ? map_arena(injection, fd, (uint64_t)addr, MAP_FIXED) >= 0 : addr > 0;
}

static bool share(CountMemory *memory, Injection *injection, uint64_t fd, const CountMemory *parent)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", injection->tid, (int)fd);

    memory->fd = open(path, O_RDWR | O_CLOEXEC);
    if (memory->fd < 0 || !add_arena(memory, injection, fd, parent))
        return false;
    const SlotArea *area =
        add_area(memory, CALL(injection, mmap, 0, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                              fd, COUNT_ARENA_BYTES));
    return area && CALL(injection, madvise, area->runtime_addr, AREA_BYTES, MADV_DONTFORK) == 0;
}

CountMemory *count_memory_new(pid_t tid, const CountMemory *parent, GError **error)
{
    g_autoptr(CountMemory) memory = g_new(CountMemory, 1);
    Injection injection = injection_begin(tid, parent ? parent->code.trap.syscall : 0);
    int64_t fd =
        CALL(&injection, memfd_create,
             parent ? parent->code.arena_addr + COUNT_NAME : injection_name_addr(&injection),
             MFD_CLOEXEC);

    *memory = (CountMemory){ .fd = -1, .areas = g_ptr_array_new_with_free_func(area_free) };
    bool done = fd >= 0 && share(memory, &injection, (uint64_t)fd, parent);
    int number = errno;
    if (fd >= 0 && (done || number != ESRCH))
        CALL(&injection, close, (uint64_t)fd);
    injection_end(&injection);
    errno = number;
    if (!done && number != ESRCH)
        error_from_errno(error, "cannot map the counters into process %d", tid);
    return done ? g_steal_pointer(&memory) : NULL;
}

void count_memory_free(CountMemory *memory)
{
    if (memory->code.arena)
        munmap(memory->code.arena, COUNT_ARENA_BYTES);
    count_code_clear(&memory->code);
    g_ptr_array_unref(memory->areas);
    if (memory->fd >= 0)
        close(memory->fd);
    g_free(memory);
}

// The program has no descriptor for the file, but mremap() can map it again from a page that it
// has, and beyond.
static SlotArea *map_next_area(CountMemory *memory, pid_t tid, GError **error)
{
    const SlotArea *last = memory->areas->pdata[memory->areas->len - 1];
    Injection injection = injection_begin(tid, memory->code.trap.syscall);
    int64_t addr = CALL(&injection, mremap, last->runtime_addr + AREA_BYTES - PAGE_SIZE, 0,
                        PAGE_SIZE + AREA_BYTES, MREMAP_MAYMOVE);

    injection_end(&injection);
    SlotArea *area = add_area(memory, addr < 0 ? addr : addr + (int64_t)PAGE_SIZE);
    if (!area && errno != ESRCH)
        error_from_errno(error, "cannot map the counters of thread %d", tid);
    return area;
}

SlotArea *count_memory_take_area(CountMemory *memory, pid_t tid, GError **error)
{
    SlotArea *area = NULL;

    for (guint i = 0; !area && i < memory->areas->len; i++)
        if (!((SlotArea *)memory->areas->pdata[i])->in_use)
            area = memory->areas->pdata[i];
    if (!area)
        area = map_next_area(memory, tid, error);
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
    return start < memory->code.arena_addr + COUNT_ARENA_BYTES && memory->code.arena_addr < end;
}

uint64_t count_memory_counter(const CountMemory *memory, uint32_t exit)
{
    uint64_t sum = 0;

    for (guint i = 0; i < memory->areas->len; i++)
        sum += __atomic_load_n(&((SlotArea *)memory->areas->pdata[i])->slots->counters[exit],
                               __ATOMIC_RELAXED);
    return sum;
}
