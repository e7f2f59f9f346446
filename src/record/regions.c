#include "record/regions.h"

#include "base/clock.h"

#define HUGE_PAGE_BYTES (2 << 20)
#define SMAPS_REST 50 // times as long as reading it took

// Reading smaps walks the page tables and holds up the program's own mmap calls, so it is rationed.
struct Regions {
    Maps *smaps;
    SpaceId space;
    uint64_t next_read_ns;
};

typedef struct {
    Regions *regions;
    const Note *note;
    Capture *capture;
    Profile *profile;
    SpaceId space;
    bool *touched; // by entry of the note's maps
} RegionScan;

Regions *regions_new(void)
{
    return g_new0(Regions, 1);
}

void regions_free(Regions *regions)
{
    g_clear_pointer(&regions->smaps, maps_free);
    g_free(regions);
}

static bool has_huge_pages(const RegionScan *walk, const MapsEntry *entry)
{
    Regions *regions = walk->regions;
    uint64_t start_ns = clock_now_ns();

    if (entry->end - entry->start < HUGE_PAGE_BYTES)
        return false;
    if (start_ns >= regions->next_read_ns) {
        g_clear_pointer(&regions->smaps, maps_free);
        regions->smaps = maps_read(walk->note->tid, MAPS_HUGE_PAGES, NULL);
        regions->space = walk->space;
        regions->next_read_ns = start_ns + SMAPS_REST * (clock_now_ns() - start_ns);
    }

    const MapsEntry *known = regions->smaps && regions->space == walk->space
                                 ? maps_find(regions->smaps, entry->start)
                                 : NULL;
    return known && known->huge_pages;
}

static void add_mapping(const RegionScan *walk, const MapsEntry *entry)
{
    uint64_t stack_addr = stack_copy_addr(walk->note->stack_copy);
    Region region = { walk->space, entry->start, entry->end,
                      .huge_pages = has_huge_pages(walk, entry) };

    if (entry->inode) {
        region.kind = REGION_FILE;
        region.name = entry->path;
    } else if (g_str_equal(entry->path, "[heap]")) {
        region.kind = REGION_HEAP;
    } else if (g_str_equal(entry->path, "[stack]") ||
               (entry->start <= stack_addr && stack_addr < entry->end)) {
        region.kind = REGION_STACK;
    }
    profile_add_region(walk->profile, region);
}

// Globals are in a binary's mappings, or in the zeroed memory that follows one.
static bool may_hold_globals(const Maps *maps, const MapsEntry *entry)
{
    return entry->inode ||
           (entry > maps->entries && entry[-1].inode && entry[-1].end == entry->start);
}

static void add_address(const RegionScan *walk, uint64_t runtime_addr)
{
    const Maps *maps = walk->note->maps;
    const MapsEntry *entry = maps_find(maps, runtime_addr);

    if (!entry)
        return;
    if (!walk->touched[entry - maps->entries])
        add_mapping(walk, entry);
    walk->touched[entry - maps->entries] = true;
    if (may_hold_globals(maps, entry))
        capture_add_variable(walk->capture, walk->note->pid, runtime_addr);
}

// An instruction mostly keeps to one object, so its first address and a few more are enough.
void regions_add(Regions *regions, const Note *note, const Trace *trace, Capture *capture,
                 Profile *profile)
{
    g_autofree bool *touched = g_new0(bool, note->maps->count);
    g_autofree uint32_t *runs = g_new0(uint32_t, profile->sites->len);
    RegionScan walk = {
        regions, note, capture, profile, capture_space(capture, note->pid), touched
    };
    const Access *access = (const Access *)trace->accesses->data;

    for (guint i = 0; i < trace->steps->len; i++) {
        Step step = g_array_index(trace->steps, Step, i);
        uint32_t run = runs[step.site]++;

        for (unsigned n = 0; n < step.access_count && (run & (run - 1)) == 0; n++)
            add_address(&walk, access[n].runtime_addr);
        access += step.access_count;
    }
}
