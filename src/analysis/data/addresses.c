#include "analysis/data/addresses.h"

#include "base/gcd.h"

enum {
    // Of each window, which keeps the cost to a few percent of the model's.
    MOST_STEPS = 1 << 15,
    // So many distances share a factor by chance about once in 2^16 sites.
    LEAST_MOVES = 16,
    // malloc() aligns every block so, and puts as many bytes before one that it maps by itself.
    MALLOC_GRAIN = 16,
    MOST_ELEMENT_BYTES = 1 << 16,
    MOST_COPIES = 7,      // in an unrolled loop; more have one of these as a factor
    UNROLLED_REACH = 256, // in sites, which follow a function's addresses
};

// The addresses of one site in one address space.
typedef struct {
    uint64_t last_addr; // 0 until it has one
    uint64_t spacing;   // divides the distance between any two
    uint32_t moves;
    SpaceId space;
} Spacing;

struct Addresses {
    Spacing *of_site;
    Objects *objects;
};

Addresses *addresses_new(const Report *report, InsnTable *insns)
{
    Addresses *addresses = g_new(Addresses, 1);

    *addresses = (Addresses){ g_new0(Spacing, report->profile->sites->len),
                              objects_new(insns, report->data_names) };
    return addresses;
}

void addresses_free(Addresses *addresses)
{
    g_free(addresses->of_site);
    objects_free(addresses->objects);
    g_free(addresses);
}

const Objects *addresses_objects(const Addresses *addresses)
{
    return addresses->objects;
}

static void add_address(Spacing *site, SpaceId space, Access access)
{
    uint64_t distance =
        MAX(access.runtime_addr, site->last_addr) - MIN(access.runtime_addr, site->last_addr);

    if (site->last_addr && site->space == space && distance) {
        site->moves++;
        if (!site->spacing || site->spacing > access.size)
            site->spacing = gcd(distance, site->spacing);
    }
    site->last_addr = access.runtime_addr;
    site->space = space;
}

void addresses_add_window(Addresses *addresses, const Window *window, const Trace *trace)
{
    const Access *access = (const Access *)trace->accesses->data;
    guint step_count = MIN(trace->steps->len, MOST_STEPS);

    objects_add_window(addresses->objects, trace, step_count);
    for (guint i = 0; i < step_count; i++) {
        Step step = g_array_index(trace->steps, Step, i);

        if (step.access_count == 1)
            add_address(&addresses->of_site[step.site], window->space, *access);
        access += step.access_count;
    }
}

// Where the array starts is known only for a global. Elsewhere the displacement is the offset,
// unless the compiler has folded a part of it into the pointer. It does that in a sweep, so there,
// and for a displacement of 0, the start of the mapping has to bear the displacement out.
static bool find_offset(const Analysis *analysis, SiteId site, DataShape *shape)
{
    const Spacing *seen = &analysis->addresses->of_site[site];
    const Insn *insn = insn_table_get(analysis->insns, site);
    const Region *region = profile_find_region(analysis->profile, seen->space, seen->last_addr);
    uint32_t in_region =
        region ? (uint32_t)((seen->last_addr - region->start) % shape->element_bytes) : 0;
    int64_t displacement = insn->memory.displacement;

    if (region && region->kind == REGION_VARIABLE) {
        shape->offset = in_region;
        return (region->end - region->start) % shape->element_bytes == 0;
    }
    if (displacement < 0 || displacement > shape->element_bytes - insn->access_size)
        return false;
    shape->offset = (uint32_t)displacement;
    if (displacement && !facts_have_stride(analysis->facts->by_site[site]))
        return true;
    return region && in_region == (shape->offset + MALLOC_GRAIN) % shape->element_bytes;
}

// Whether an instruction nearby does the same as the site, `distance` further into its element.
static bool has_twin(const Analysis *analysis, SiteId site, uint64_t distance)
{
    const Spacing *all = analysis->addresses->of_site;
    const Insn *insn = insn_table_get(analysis->insns, site);
    uint64_t spacing = all[site].spacing;

    for (SiteId other = site - MIN(site, UNROLLED_REACH);
         other < MIN(site + UNROLLED_REACH, analysis->profile->sites->len); other++)
        if (all[other].spacing == spacing &&
            all[other].last_addr % spacing == (all[site].last_addr + distance) % spacing &&
            insn_table_get(analysis->insns, other)->access_size == insn->access_size &&
            insn_table_get(analysis->insns, other)->stores == insn->stores)
            return true;
    return false;
}

// Each copy in an unrolled loop steps over several elements. The copies are evenly spaced, but a
// struct's fields can be too, so the size of an element is then unknown.
static bool is_unrolled(const Analysis *analysis, SiteId site)
{
    uint64_t spacing = analysis->addresses->of_site[site].spacing;

    for (uint64_t copies = 2; copies <= MOST_COPIES; copies++) {
        uint64_t found = 1;

        while (spacing % copies == 0 && found < copies &&
               has_twin(analysis, site, spacing / copies * found))
            found++;
        if (found == copies)
            return true;
    }
    return false;
}

static bool has_elements(const Analysis *analysis, SiteId site)
{
    const Spacing *seen = &analysis->addresses->of_site[site];
    const SiteFacts *facts = analysis->facts->by_site[site];

    return facts && seen->moves >= LEAST_MOVES && seen->spacing >= MALLOC_GRAIN &&
           seen->spacing <= MOST_ELEMENT_BYTES &&
           seen->spacing > insn_table_get(analysis->insns, site)->access_size &&
           (facts_have_stride(facts) ? !is_unrolled(analysis, site) : seen->spacing > MALLOC_GRAIN);
}

DataShape addresses_shape(const Analysis *analysis, SiteId site)
{
    const Insn *insn = insn_table_get(analysis->insns, site);
    DataShape shape = { SHAPE_ELEMENTS, (uint32_t)analysis->addresses->of_site[site].spacing, 0 };

    if (!insn->loads && !insn->stores && insn->op != OP_PREFETCH)
        return (DataShape){ .kind = SHAPE_NONE };
    if (insn_uses_stack_slot(insn) || (insn->stack_change && !insn->has_memory))
        return (DataShape){ .kind = SHAPE_STACK };
    if (!insn->has_memory || insn->op == OP_STRING || !has_elements(analysis, site))
        return (DataShape){ .kind = SHAPE_UNKNOWN };
    if (find_offset(analysis, site, &shape))
        shape.kind = SHAPE_FIELD;
    else
        shape.offset = 0;
    return shape;
}
