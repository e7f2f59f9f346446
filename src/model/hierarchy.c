#include "model/hierarchy.h"

#include "model/cache.h"

enum {
    WAYS = 8,
    SEEN_LINES = 1 << 18,
    SEEN_PAGES = 1 << 16,
    FIRST_TLB_ENTRIES = 64,
    SECOND_TLB_CYCLES = 7,
    PAGES_PER_HUGE_PAGE = 1 << (HUGE_PAGE_BITS - PAGE_BITS),
};

// How many lines one instruction has been the first to touch in a window.
typedef struct {
    uint32_t window_number, lines;
} NewLines;

struct Hierarchy {
    const Profile *profile;
    const Footprints *footprints;
    Cache l1, l2, seen_lines;
    Cache first_tlb, second_tlb, seen_pages;
    GPtrArray *huge_regions; // const Region *, of the window's space
    uint32_t window_number;
    double distinct_lines, distinct_pages; // so far in the window
    NewLines *new_lines;                   // by site
    double lines_in_use; // the footprints of the sites that have met a new line in the window
};

Hierarchy *hierarchy_new(const Profile *profile, const Footprints *footprints)
{
    const Machine *machine = &profile->machine;
    Hierarchy *hierarchy = g_new(Hierarchy, 1);

    *hierarchy = (Hierarchy){
        .profile = profile,
        .footprints = footprints,
        .l1 = cache_new(machine->l1d_bytes / LINE_BYTES, WAYS),
        .l2 = cache_new(machine->l2_bytes / LINE_BYTES, WAYS),
        .seen_lines = cache_new(SEEN_LINES, 4),
        .first_tlb = cache_new(FIRST_TLB_ENTRIES, WAYS),
        .second_tlb = cache_new(machine->tlb_entries, WAYS),
        .seen_pages = cache_new(SEEN_PAGES, 4),
        .huge_regions = g_ptr_array_new(),
        .new_lines = g_new0(NewLines, profile->sites->len),
    };
    return hierarchy;
}

void hierarchy_free(Hierarchy *hierarchy)
{
    Cache *caches[] = { &hierarchy->l1,        &hierarchy->l2,         &hierarchy->seen_lines,
                        &hierarchy->first_tlb, &hierarchy->second_tlb, &hierarchy->seen_pages };

    for (size_t i = 0; i < G_N_ELEMENTS(caches); i++)
        cache_clear(caches[i]);
    g_ptr_array_unref(hierarchy->huge_regions);
    g_free(hierarchy->new_lines);
    g_free(hierarchy);
}

void hierarchy_start(Hierarchy *hierarchy, SpaceId space)
{
    GArray *regions = hierarchy->profile->regions;

    hierarchy->window_number++;
    hierarchy->distinct_lines = hierarchy->distinct_pages = hierarchy->lines_in_use = 0;
    g_ptr_array_set_size(hierarchy->huge_regions, 0);
    for (guint i = 0; i < regions->len; i++) {
        Region *region = &g_array_index(regions, Region, i);

        if (region->space == space && region->huge_pages)
            g_ptr_array_add(hierarchy->huge_regions, region);
    }
}

static bool is_on_huge_page(const Hierarchy *hierarchy, uint64_t runtime_addr)
{
    for (guint i = 0; i < hierarchy->huge_regions->len; i++) {
        const Region *region = hierarchy->huge_regions->pdata[i];

        if (region->start <= runtime_addr && runtime_addr < region->end)
            return true;
    }
    return false;
}

Level level_holding(const Machine *machine, double bytes)
{
    if (bytes <= machine->l1d_bytes)
        return LEVEL_L1;
    if (bytes <= machine->l2_bytes)
        return LEVEL_L2;
    return bytes <= machine->l3_bytes * machine->usable_l3_share ? LEVEL_L3 : LEVEL_MEMORY;
}

double level_cycles(const Machine *machine, Level level)
{
    const double cycles[] = { machine->l1_cycles, machine->l2_cycles, machine->l3_cycles,
                              machine->memory_cycles };

    return cycles[level];
}

// The second level is indexed by physical address, which only a huge page keeps in order.
static uint64_t physical_index(const Hierarchy *hierarchy, uint64_t runtime_addr)
{
    uint64_t line = runtime_addr >> LINE_SHIFT;

    if (is_on_huge_page(hierarchy, runtime_addr))
        return line;
    return line ^ scramble(runtime_addr >> PAGE_BITS) << (PAGE_BITS - LINE_SHIFT);
}

// How many lines or pages have gone by since one that is new to the window was last used: at least
// the window's others. In a sweep it is all of them, and in random order any number is as likely.
static double gone_by(double in_window, double in_all, uint64_t number, bool sweeps)
{
    double part = sweeps ? 1 : (double)scramble(scramble(number)) / 0x1p32;

    return in_window + part * MAX(in_all - in_window, 0);
}

// While an instruction goes once through its own lines, the others bring in theirs, each at the
// rate that it has shown in this window. They all share the caches.
static double lines_per_round(Hierarchy *hierarchy, SiteId site)
{
    NewLines *own = &hierarchy->new_lines[site];
    double footprint = footprints_lines(hierarchy->footprints, site);

    if (own->window_number != hierarchy->window_number) {
        *own = (NewLines){ hierarchy->window_number, 0 };
        hierarchy->lines_in_use += footprint;
    }
    own->lines++;
    return MIN(footprint * hierarchy->distinct_lines / own->lines, hierarchy->lines_in_use);
}

Level hierarchy_find_line(Hierarchy *hierarchy, SiteId site, uint64_t runtime_addr, bool sweeps,
                          bool *guessed)
{
    uint64_t line = runtime_addr >> LINE_SHIFT, tag = salted(line, hierarchy->window_number);

    *guessed = false;
    if (cache_touch(&hierarchy->l1, line, tag))
        return LEVEL_L1;
    if (cache_touch(&hierarchy->l2, physical_index(hierarchy, runtime_addr), tag))
        return LEVEL_L2;
    *guessed = true;
    if (cache_touch(&hierarchy->seen_lines, scramble(line), tag))
        return LEVEL_L3;
    hierarchy->distinct_lines++;
    double lines =
        gone_by(hierarchy->distinct_lines, lines_per_round(hierarchy, site), tag, sweeps);

    return level_holding(&hierarchy->profile->machine, lines * LINE_BYTES);
}

double hierarchy_translate(Hierarchy *hierarchy, SiteId site, uint64_t runtime_addr, bool sweeps,
                           bool *walked)
{
    const Machine *machine = &hierarchy->profile->machine;
    bool huge = is_on_huge_page(hierarchy, runtime_addr);
    uint64_t page = huge ? ~(runtime_addr >> HUGE_PAGE_BITS) : runtime_addr >> PAGE_BITS;
    uint64_t tag = salted(page, hierarchy->window_number), index = scramble(page);

    *walked = false;
    if (cache_touch(&hierarchy->first_tlb, index, tag))
        return 0;
    if (cache_touch(&hierarchy->second_tlb, index, tag))
        return SECOND_TLB_CYCLES;
    if (!cache_touch(&hierarchy->seen_pages, index, tag)) {
        double in_all =
            footprints_pages(hierarchy->footprints, site) / (huge ? PAGES_PER_HUGE_PAGE : 1);
        double pages = gone_by(++hierarchy->distinct_pages, in_all, tag, sweeps);

        if (pages <= machine->tlb_entries)
            return pages <= FIRST_TLB_ENTRIES ? 0 : SECOND_TLB_CYCLES;
    }
    *walked = true;
    return machine->page_walk_cycles;
}
