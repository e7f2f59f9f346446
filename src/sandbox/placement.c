#include "sandbox/placement.h"

#include "base/error.h"
#include "sandbox/protocol.h"

#include <string.h>

// Status lines give the real id and then the effective one.
static bool effective_id(const char *status, const char *label, uint32_t *id)
{
    const char *line = strstr(status, label);
    const char *second = line ? strchr(line + strlen(label), '\t') : NULL;

    if (second)
        *id = (uint32_t)g_ascii_strtoull(second, NULL, 10);
    return second != NULL;
}

static uint64_t middle_of_largest_gap(const Maps *maps)
{
    uint64_t gap_start = 0, best_start = 0, best_size = 0;

    for (size_t i = 0; i < maps->count && maps->entries[i].start < STUB_ADDRESS_LIMIT; i++) {
        const MapsEntry *entry = &maps->entries[i];

        if (entry->start > gap_start && entry->start - gap_start > best_size) {
            best_start = gap_start;
            best_size = entry->start - gap_start;
        }
        gap_start = entry->end;
    }
    return (best_start + best_size / 2) & -STUB_PAGE_SIZE;
}

static bool is_free(const Maps *maps, uint64_t base_addr)
{
    for (size_t i = 0; i < maps->count; i++) {
        if (maps->entries[i].start < base_addr + STUB_END_OFFSET &&
            maps->entries[i].end > base_addr)
            return false;
    }
    return true;
}

static bool read_user(pid_t tid, Placement *placement)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
    g_autofree char *status = NULL;

    return g_file_get_contents(path, &status, NULL, NULL) &&
           effective_id(status, "\nUid:\t", &placement->uid) &&
           effective_id(status, "\nGid:\t", &placement->gid);
}

bool placement_has_user_of(const Placement *placement, pid_t tid)
{
    Placement now;

    return read_user(tid, &now) && now.uid == placement->uid && now.gid == placement->gid;
}

bool placement_choose(pid_t tid, const Maps *maps, Placement *placement, GError **error)
{
    if (!maps->count || !read_user(tid, placement))
        return error_set(error, ERROR_FAILED, "thread %d has ended", tid);
    placement->base_addr = middle_of_largest_gap(maps);
    return is_free(maps, placement->base_addr) ||
           error_set(error, ERROR_FAILED, "thread %d's address space has no room for a sandbox",
                     tid);
}

bool placement_suits(const Placement *present, const Placement *wanted, const Maps *maps)
{
    return present->uid == wanted->uid && present->gid == wanted->gid &&
           is_free(maps, present->base_addr);
}
