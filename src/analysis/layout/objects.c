// Finds where the objects of one struct are in a trace. An instruction that always accesses one
// offset gives an object's address away. Any other access inside that object then belongs to it,
// even one by code with no debug information, such as memcpy().
#include "analysis/layout/study.h"

#define MOSTLY 0.9
#define NO_OFFSET UINT64_MAX

typedef struct {
    uint64_t size;
    uint64_t *offset_of_site;
    // An object's address over the size, to that address. Objects do not overlap, so no two have
    // the same key.
    GHashTable *addresses;
    uint64_t last;
    double moves, whole_moves; // from one object to another; by a multiple of the size
} ObjectSearch;

static void note_object(ObjectSearch *search, uint64_t object)
{
    if (object == search->last)
        return;
    g_hash_table_insert(search->addresses, GSIZE_TO_POINTER(object / search->size),
                        GSIZE_TO_POINTER(object));
    search->moves += search->last != 0;
    search->whole_moves += search->last && search->last % search->size == object % search->size;
    search->last = object;
}

static void note_exact_accesses(ObjectSearch *search, const Trace *trace, uint64_t *objects)
{
    guint access = 0;

    for (guint i = 0; i < trace->steps->len; i++) {
        Step step = g_array_index(trace->steps, Step, i);
        uint64_t offset = search->offset_of_site[step.site];
        uint64_t addr =
            step.access_count ? g_array_index(trace->accesses, Access, access).runtime_addr : 0;

        if (offset < search->size && addr > offset) {
            objects[access] = addr - offset;
            note_object(search, objects[access]);
        }
        access += step.access_count;
    }
}

static uint64_t object_holding(const ObjectSearch *search, uint64_t runtime_addr)
{
    for (uint64_t back = 0; back < 2; back++) {
        uint64_t object = GPOINTER_TO_SIZE(g_hash_table_lookup(
            search->addresses, GSIZE_TO_POINTER(runtime_addr / search->size - back)));

        if (object && runtime_addr - object < search->size)
            return object;
    }
    return 0;
}

static uint64_t *find_in_trace(ObjectSearch *search, const Trace *trace)
{
    uint64_t *objects = g_new0(uint64_t, trace->accesses->len);

    g_hash_table_remove_all(search->addresses);
    search->last = 0;
    note_exact_accesses(search, trace, objects);
    for (guint i = 0; i < trace->accesses->len && search->last; i++)
        if (!objects[i])
            objects[i] =
                object_holding(search, g_array_index(trace->accesses, Access, i).runtime_addr);
    return objects;
}

static uint64_t *offsets_of_sites(const Study *study)
{
    guint site_count = study->analysis->profile->sites->len;
    uint64_t *offsets = g_new(uint64_t, site_count);

    for (SiteId site = 0; site < site_count; site++)
        offsets[site] = NO_OFFSET;
    for (guint i = 0; i < study->uses->len; i++) {
        SiteUse use = g_array_index(study->uses, SiteUse, i);

        if (use.is_exact)
            offsets[use.site] = use.offset;
    }
    return offsets;
}

bool study_find_objects(Study *study)
{
    const GArray *starts = study->analysis->starts;
    g_autofree uint64_t *offsets = offsets_of_sites(study);
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    ObjectSearch search = { study->layout->size, offsets, addresses, .last = 0 };
    unsigned found = 0, huge = 0;

    for (guint i = 0; i < starts->len && search.size; i++) {
        const WindowStart *start = starts_get(starts, i);

        g_ptr_array_add(study->objects, find_in_trace(&search, start->trace));
        if (!search.last)
            continue;
        const Region *region =
            profile_find_region(study->analysis->profile, start->window->space, search.last);
        found++;
        huge += region && region->huge_pages;
    }
    study->in_array = search.moves > 0 && search.whole_moves >= MOSTLY * search.moves;
    study->on_huge_pages = 2 * huge > found;
    return found;
}
