#include "analysis/data/objects.h"

enum {
    // Memory is freed and reused, so an object is remembered only for a stretch of so many steps.
    STRETCH_STEPS = 1 << 11,
    OBJECT_SLOTS = 1 << 12,
    OBJECT_ALIGNMENT = 8,
    MOST_OFFSET = 512, // bounds the search for an object's start
    LEAST_HITS = 16,
};

// Typed code does not touch every object within the same stretch.
#define LEAST_HIT_RATE 0.8

typedef struct {
    uint64_t runtime_addr;
    TypeId type;
    uint32_t stretch;
} SeenObject;

typedef struct {
    TypeId type; // if it has hits
    uint32_t offset, hits, misses;
    bool refuted;
    bool is_judged, takes_part;
} Sightings;

struct Objects {
    InsnTable *insns;
    const TypeTable *table;
    const DataNames *names;
    uint32_t stretch; // counts from 1
    Sightings *of_site;
    SeenObject slots[OBJECT_SLOTS];
};

Objects *objects_new(InsnTable *insns, const DataNames *names)
{
    const Profile *profile = insns->profile;
    Objects *objects = g_new0(Objects, 1);

    objects->insns = insns;
    objects->table = &profile->types;
    objects->names = names;
    objects->of_site = g_new0(Sightings, profile->sites->len);
    return objects;
}

void objects_free(Objects *objects)
{
    g_free(objects->of_site);
    g_free(objects);
}

static SeenObject *slot_of(Objects *objects, uint64_t runtime_addr)
{
    return &objects->slots[(runtime_addr * UINT64_C(0x9e3779b97f4a7c15) >> 32) % OBJECT_SLOTS];
}

static const SeenObject *object_at(Objects *objects, uint64_t runtime_addr)
{
    const SeenObject *seen = slot_of(objects, runtime_addr);

    return seen->stretch == objects->stretch && seen->runtime_addr == runtime_addr ? seen : NULL;
}

// Of two types that start at one address, the larger holds the other.
static void note_typed(Objects *objects, SiteId site, uint64_t runtime_addr)
{
    const DataName *name = objects->names->of_site[site];

    if (!name || name->object == NO_TYPE)
        return;
    uint64_t start = runtime_addr - name->object_offset;
    const SeenObject *seen = object_at(objects, start);
    if (!seen ||
        types_get(objects->table, seen->type)->size < types_get(objects->table, name->object)->size)
        *slot_of(objects, start) = (SeenObject){ start, name->object, objects->stretch };
}

// The object that starts nearest below the address, if it reaches that far.
static const SeenObject *object_around(Objects *objects, uint64_t runtime_addr)
{
    for (uint64_t offset = runtime_addr % OBJECT_ALIGNMENT; offset < MOST_OFFSET;
         offset += OBJECT_ALIGNMENT) {
        const SeenObject *seen = object_at(objects, runtime_addr - offset);

        if (seen)
            return offset < types_get(objects->table, seen->type)->size ? seen : NULL;
    }
    return NULL;
}

static void note_untyped(Objects *objects, SiteId site, uint64_t runtime_addr)
{
    Sightings *all = &objects->of_site[site];

    if (all->refuted || objects->names->of_site[site])
        return;
    const SeenObject *seen = object_around(objects, runtime_addr);
    if (!seen) {
        all->refuted = ++all->misses > all->hits + 4 * LEAST_HITS;
        return;
    }
    uint32_t offset = (uint32_t)(runtime_addr - seen->runtime_addr);
    all->refuted = all->hits && (all->type != seen->type || all->offset != offset);
    all->type = seen->type;
    all->offset = offset;
    all->hits++;
}

// An allocator touches an object before its life or after it, and a stack slot has many uses. A
// function without a name may be an allocator.
static bool can_take_part(const Objects *objects, SiteId site)
{
    static const char *const allocators[] = {
        "alloc", "Alloc", "free", "Free", "_chunk", "tcache", "operator new", "operator delete"
    };
    const char *function = profile_function_name(objects->insns->profile, site);
    const Insn *insn = insn_table_get(objects->insns, site);

    for (size_t i = 0; function && i < G_N_ELEMENTS(allocators); i++)
        if (strstr(function, allocators[i]))
            return false;
    return function && insn->has_memory && insn->op != OP_STRING &&
           insn->memory.base != INSN_REG_STACK;
}

static bool takes_part(Objects *objects, SiteId site)
{
    Sightings *all = &objects->of_site[site];

    if (!all->is_judged)
        all->takes_part = can_take_part(objects, site);
    all->is_judged = true;
    return all->takes_part;
}

typedef void NoteAccess(Objects *objects, SiteId site, uint64_t runtime_addr);

// Returns the access after those of the steps.
static const Access *note_all(Objects *objects, const Step *steps, guint count,
                              const Access *access, NoteAccess *note)
{
    for (guint i = 0; i < count; i++) {
        if (steps[i].access_count == 1 && takes_part(objects, steps[i].site))
            note(objects, steps[i].site, access->runtime_addr);
        access += steps[i].access_count;
    }
    return access;
}

// The miss is often the first touch, so a stretch's typed accesses are all taken first.
void objects_add_window(Objects *objects, const Trace *trace, guint step_count)
{
    const Access *access = (const Access *)trace->accesses->data;

    for (guint first = 0; first < step_count && objects->table->types->len;
         first += STRETCH_STEPS) {
        const Step *steps = &g_array_index(trace->steps, Step, first);
        guint count = MIN(step_count - first, STRETCH_STEPS);

        objects->stretch++;
        note_all(objects, steps, count, access, note_typed);
        access = note_all(objects, steps, count, access, note_untyped);
    }
}

bool objects_find_place(const Objects *objects, SiteId site, TypeId *type, uint64_t *offset)
{
    const Sightings *all = &objects->of_site[site];

    *type = all->type;
    *offset = all->offset;
    return !all->refuted && all->hits >= LEAST_HITS &&
           all->hits >= LEAST_HIT_RATE * (all->hits + all->misses);
}
