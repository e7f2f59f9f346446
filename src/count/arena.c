#include "count/arena.h"

#include "arch/x86/count/code.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Below AddressSanitizer's shadow.
#define HIGHEST_ARENA_ADDR (0x7f000000 - COUNT_ARENA_BYTES)

// A program that is not position-independent has its heap in the lowest 2 GiB, where it would grow
// into the arena. The heap is still empty, so this moves its start, and takes the room that leaves.
uint32_t arena_choose_addr(Injection *injection)
{
    uint64_t start = ((uint64_t)INJECT(injection, brk, 0) + PAGE_SIZE - 1) & PAGE_MASK;
    uint64_t end = start + COUNT_ARENA_BYTES;

    if (!start || start > HIGHEST_ARENA_ADDR || (uint64_t)INJECT(injection, brk, end) != end)
        return HIGHEST_ARENA_ADDR;
    INJECT(injection, munmap, start, COUNT_ARENA_BYTES);
    return (uint32_t)start;
}

// The seals keep one process from changing the code that others run.
int64_t arena_create(Injection *injection, Arena *arena)
{
    int64_t fd = injection_share_file(injection, &arena->fd);

    arena->bytes = fd < 0 ? NULL : shared_file_extend(arena->fd, 0, COUNT_ARENA_BYTES);
    if (arena->bytes && !fcntl(arena->fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_SHRINK))
        return fd;
    injection_close(injection, fd);
    arena_clear(arena);
    return -1;
}

// In a container or a chroot, the same path may name another file or none.
int64_t arena_open(Injection *injection, const Arena *arena, char path[static 32],
                   uint64_t path_addr)
{
    struct stat ours, theirs;

    g_snprintf(path, 32, "/proc/%d/fd/%d", getpid(), arena->fd);

    g_autofree char *seen = g_strdup_printf("/proc/%d/root%s", injection->tid, path);
    if (fstat(arena->fd, &ours) || stat(seen, &theirs) || ours.st_dev != theirs.st_dev ||
        ours.st_ino != theirs.st_ino)
        return -1;
    return INJECT(injection, open, path_addr, O_RDONLY | O_CLOEXEC);
}

bool arena_map(Injection *injection, int64_t fd, uint32_t *runtime_addr, bool replace)
{
    uint64_t flags = MAP_SHARED | (replace ? MAP_FIXED : MAP_FIXED_NOREPLACE);
    bool mapped;

    while (!(mapped = INJECT(injection, mmap, *runtime_addr, COUNT_ARENA_BYTES,
                             PROT_READ | PROT_EXEC, flags, (uint64_t)fd) >= 0) &&
           errno == EEXIST && *runtime_addr > COUNT_ARENA_BYTES)
        *runtime_addr -= COUNT_ARENA_BYTES;
    injection_close(injection, fd);
    return mapped;
}

void arena_clear(Arena *arena)
{
    int number = errno;

    if (arena->bytes)
        munmap(arena->bytes, COUNT_ARENA_BYTES);
    if (arena->fd >= 0)
        close(arena->fd);
    *arena = (Arena){ .fd = -1 };
    errno = number;
}
