// The patterns that lie in how data is laid out in cache lines and sets.
#include "analysis/patterns/inquiry.h"
#include "base/units.h"
#include "model/cache.h"

#include <inttypes.h>

enum {
    // Of a line. With no more than these in use, a dense layout moves under 40% of the data.
    FEW_BYTES = 24,
    WAYS = 8, // as the model assumes; cache_new() adds more to fit the size
    WINDOWS_PER_THREAD = 8,
    BUSY_TOUCHES = 32, // of a line in one window, as model/footprint.c requires for contention
};

#define MOSTLY 0.8

// A bit for each byte of the first line that the access touches.
static uint64_t byte_mask(uint64_t runtime_addr, uint32_t size)
{
    return (size >= LINE_BYTES ? UINT64_MAX : (UINT64_C(1) << size) - 1)
           << runtime_addr % LINE_BYTES;
}

static uint64_t gcd(uint64_t one, uint64_t other)
{
    while (other) {
        uint64_t rest = one % other;

        one = other;
        other = rest;
    }
    return one;
}

// The size of the elements, if the culprit always reads one field of one array. A walk down the
// columns of a matrix has a long stride too, but its addresses have only the cell size in common.
static uint64_t element_bytes(const Inquiry *inquiry, const GArray *steps)
{
    uint64_t bytes = 0, example = inquiry->facts->example_addr;

    for (guint i = 0; i < steps->len; i++) {
        uint64_t addr = traced_step(steps, i)->runtime_addr;

        if (traced_step(steps, i)->site == inquiry->site)
            bytes = gcd(bytes, MAX(addr, example) - MIN(addr, example));
    }
    return bytes;
}

// A line's number to the mask of its bytes that any of the steps use.
static GHashTable *bytes_used(const GArray *steps)
{
    GHashTable *masks = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < steps->len; i++) {
        const TracedStep *step = traced_step(steps, i);
        gpointer line = GSIZE_TO_POINTER(step->runtime_addr >> LINE_SHIFT);
        uint64_t mask = GPOINTER_TO_SIZE(g_hash_table_lookup(masks, line));

        if (step->insn->loads || step->insn->stores)
            g_hash_table_insert(
                masks, line,
                GSIZE_TO_POINTER(mask | byte_mask(step->runtime_addr, step->insn->access_size)));
    }
    return masks;
}

typedef struct {
    double executions, lines, bytes;
} LineUse;

// Of the culprit's lines, and of those within `reach` lines of them.
static LineUse line_use(const Inquiry *inquiry, const GArray *steps, uint64_t reach)
{
    g_autoptr(GHashTable) masks = bytes_used(steps);
    LineUse use = { 0 };

    for (guint i = 0; i < steps->len; i++) {
        uint64_t own = traced_step(steps, i)->runtime_addr >> LINE_SHIFT;

        if (traced_step(steps, i)->site != inquiry->site)
            continue;
        use.executions++;
        for (uint64_t line = own - reach; line != own + reach + 1; line++) {
            uint64_t mask = GPOINTER_TO_SIZE(g_hash_table_lookup(masks, GSIZE_TO_POINTER(line)));

            use.lines += mask != 0;
            use.bytes += __builtin_popcountll(mask);
        }
    }
    return use;
}

// In random order each element costs at least one miss however it is laid out. So the layout is at
// fault there only if the fields in use are on several lines.
bool detect_sparse_struct(Inquiry *inquiry)
{
    const SiteFacts *facts = inquiry->facts;

    if (!facts || inquiry->insn->op == OP_STRING || inquiry->insn->op == OP_GATHER)
        return false;
    const GArray *steps = inquiry_steps(inquiry);
    uint64_t element = element_bytes(inquiry, steps);
    bool sweeps = (double)facts->strided > MOSTLY * (double)facts->executions;

    if (element <= inquiry->insn->access_size || element > PAGE_BYTES ||
        (sweeps && element != (uint64_t)ABS(facts->stride.value)))
        return false;
    LineUse use = line_use(inquiry, steps, sweeps ? 0 : (element - 1) / LINE_BYTES);
    if (use.lines == 0 || use.bytes > FEW_BYTES * use.lines)
        return false;
    if (sweeps)
        return inquiry_conclude(inquiry,
                                "The loop moves on by %" PRIu64 " bytes at a time, and uses only "
                                "%.0f of the %d bytes in each cache line that it fetches.",
                                element, use.bytes / use.lines, LINE_BYTES);
    return use.lines > (1 + MOSTLY) * use.executions && use.bytes <= LINE_BYTES * use.executions &&
           inquiry_conclude(inquiry,
                            "The loop uses %.0f bytes of each %" PRIu64 "-byte element, and "
                            "fetches %.0f cache lines to get them.",
                            use.bytes / use.executions, element, use.lines / use.executions);
}

// A cache level, beside one of the same size in which no stride can favour a set.
typedef struct {
    Cache real, hashed;
    double misses, conflicts; // the culprit's; a conflict is a miss that the hashed cache avoids
} CachePair;

static CachePair cache_pair_new(double bytes)
{
    return (CachePair){ cache_new(bytes / LINE_BYTES, WAYS),
                        .hashed = cache_new(bytes / LINE_BYTES, WAYS) };
}

static void cache_pair_clear(CachePair *pair)
{
    cache_clear(&pair->real);
    cache_clear(&pair->hashed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CachePair, cache_pair_clear)

static bool cache_pair_touch(CachePair *pair, uint64_t line, uint64_t index, bool counts)
{
    bool hit = cache_touch(&pair->real, index, salted(line, 0));
    bool could_hit = cache_touch(&pair->hashed, scramble(scramble(line)), salted(line, 0));

    pair->misses += counts && !hit;
    pair->conflicts += counts && !hit && could_hit;
    return hit;
}

// The second level is indexed by physical address, which only a huge page keeps in order. Returns
// the number of the culprit's accesses.
static double simulate_levels(const Inquiry *inquiry, const Trace *trace, CachePair *l1,
                              CachePair *l2)
{
    const Region *region = profile_find_region(inquiry->profile, inquiry->facts->example_space,
                                               inquiry->facts->example_addr);
    const Access *access = (const Access *)trace->accesses->data;
    double count = 0;

    for (guint i = 0; i < trace->steps->len; i++) {
        Step step = g_array_index(trace->steps, Step, i);

        for (unsigned n = 0; n < step.access_count; n++, access++) {
            uint64_t line = access->runtime_addr >> LINE_SHIFT;
            uint64_t frame =
                region && region->huge_pages ? 0 : scramble(access->runtime_addr >> PAGE_BITS);

            count += step.site == inquiry->site;
            if (!cache_pair_touch(l1, line, line, step.site == inquiry->site))
                cache_pair_touch(l2, line, line ^ frame << (PAGE_BITS - LINE_SHIFT),
                                 step.site == inquiry->site);
        }
    }
    return count;
}

// Most of the misses must be conflicts, and they must be more than the few that a table of about
// the cache's size gets by chance.
static bool has_conflicts(const CachePair *pair, double accesses)
{
    return pair->conflicts > pair->misses / 2 && pair->conflicts > (1 - MOSTLY) * accesses;
}

bool detect_set_conflict(Inquiry *inquiry)
{
    const Machine *machine = &inquiry->profile->machine;
    const Trace *trace = inquiry->facts ? traces_running(inquiry->traces, inquiry->site) : NULL;

    if (!trace)
        return false;
    g_auto(CachePair) l1 = cache_pair_new(machine->l1d_bytes);
    g_auto(CachePair) l2 = cache_pair_new(machine->l2_bytes);
    double accesses = simulate_levels(inquiry, trace, &l1, &l2);
    bool in_l1 = has_conflicts(&l1, accesses);

    return (in_l1 || has_conflicts(&l2, accesses)) &&
           inquiry_conclude(inquiry,
                            "The data would fit in the %s-level cache, but its addresses differ by "
                            "multiples of a large power of two, so they compete for a few of the "
                            "cache's sets. That makes %s of its accesses miss.",
                            in_l1 ? "first" : "second",
                            units_percent((in_l1 ? l1 : l2).conflicts / accesses).text);
}

// Masks of the bytes in one line.
typedef struct {
    uint64_t used, written;
    unsigned touches;
} ByteUse;

static ByteUse bytes_in_window(const Trace *trace, uint64_t line)
{
    ByteUse use = { 0 };

    for (guint i = 0; i < trace->accesses->len; i++) {
        Access access = g_array_index(trace->accesses, Access, i);

        if (access.runtime_addr >> LINE_SHIFT != line)
            continue;
        use.touches++;
        use.used |= byte_mask(access.runtime_addr, access.size);
        use.written |=
            access.flags & ACCESS_STORE ? byte_mask(access.runtime_addr, access.size) : 0;
    }
    return use;
}

// A thread whose bytes change from window to window may be going through data that is all shared,
// so it counts as using the whole line.
static ByteUse bytes_of_thread(const Inquiry *inquiry, ThreadId thread)
{
    ByteUse all = { 0 };
    unsigned seen = 0;

    for (guint i = inquiry->profile->windows->len; i-- && seen < WINDOWS_PER_THREAD;) {
        const Window *window = profile_window(inquiry->profile, i);
        bool fits = window->thread == thread && window->space == inquiry->facts->example_space;
        const Trace *trace = fits ? traces_of_window(inquiry->traces, i) : NULL;
        ByteUse use = trace ? bytes_in_window(trace, inquiry->facts->example_addr >> LINE_SHIFT)
                            : (ByteUse){ 0 };

        seen += trace != NULL;
        if (use.touches >= BUSY_TOUCHES) {
            all.used = all.used && all.used != use.used ? UINT64_MAX : use.used;
            all.written |= use.written;
        }
    }
    return all;
}

static Sharer sharer_of(const Inquiry *inquiry, Touch touch, ByteUse use)
{
    uint8_t offset = touch.runtime_addr % LINE_BYTES;

    return (Sharer){ touch.thread, touch.site,
                     inquiry->analysis->report->data_names->of_site[touch.site], offset,
                     use.written >> offset & 1 };
}

// "thread 4711 (worker) writes tallies.produced"
static char *word_sharer(const Inquiry *inquiry, const Sharer *sharer)
{
    const Thread *thread = profile_thread(inquiry->profile, sharer->thread);
    g_autofree char *name = thread->name ? g_strdup_printf(" (%s)", thread->name) : NULL;
    g_autofree char *data = sharer->data ? data_label(sharer->data)
                                         : g_strdup_printf("offset %u of it", sharer->line_offset);

    return g_strdup_printf("thread %d%s %s %s", thread->tid, name ?: "",
                           sharer->writes ? "writes" : "reads", data);
}

bool detect_false_sharing(Inquiry *inquiry)
{
    const SiteFacts *facts = inquiry->facts;
    const Touch *rival = facts
                             ? footprints_rival(inquiry->analysis->footprints, facts->example_space,
                                                facts->example_thread, facts->example_addr)
                             : NULL;

    if (!rival)
        return false;
    ByteUse own = bytes_of_thread(inquiry, facts->example_thread);
    ByteUse other = bytes_of_thread(inquiry, rival->thread);

    if (!own.used || !other.used || !(own.written | other.written) || own.written & other.used ||
        other.written & own.used)
        return false;

    Sharer *sharers = inquiry->finding->sharers;
    sharers[0] = sharer_of(
        inquiry, (Touch){ facts->example_thread, inquiry->site, facts->example_addr }, own);
    sharers[1] = sharer_of(inquiry, *rival, other);

    g_autofree char *one = word_sharer(inquiry, &sharers[0]);
    g_autofree char *another = word_sharer(inquiry, &sharers[1]);
    return inquiry_conclude(inquiry,
                            "The threads share no data here, only a cache line: %s, and %s, %d "
                            "bytes away.",
                            one, another, ABS(sharers[0].line_offset - sharers[1].line_offset));
}
