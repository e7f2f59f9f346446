// Explains the causes that lie in memory.
#include "analysis/explain/explanation.h"
#include "base/units.h"
#include "model/cache.h"
#include "model/hierarchy.h"

#include <math.h>

// These decide only what is said. With fewer windows, a thread may have had only one or two.
#define FEW_WINDOWS 10
#define NEARLY_ALL 1.25 // of the addresses seen, for their mapping's size to be the data's
#define MANY_ACCESSES 1000
#define NOTABLE_CROWDING 0.1   // less is within the error of the fit
#define OVERRULING_DOUBLINGS 2 // the levels are at least this far apart
#define REGULAR 0.8 // of accesses; a loop over five or more elements restarts in the rest
// Of two kinds of event, the explanation names the one that costs more in all. These are the ratios
// of their typical costs: 16 cycles to 4, and 24 to 3.
#define BLOCKED_COST 4    // against a load that is forwarded
#define PAGE_SPLIT_COST 8 // against a split across lines

static char *name_memory(const Explanation *explanation)
{
    static const char *const kinds[] = {
        [REGION_ANONYMOUS] = "allocated memory",
        [REGION_HEAP] = "the heap",
        [REGION_STACK] = "the stack",
        [REGION_FILE] = "a mapping of",
        [REGION_VARIABLE] = "the global",
    };
    const SiteFacts *facts = explanation->facts;
    const Region *region = facts ? profile_find_region(explanation->analysis->profile,
                                                       facts->example_space, facts->example_addr)
                                 : NULL;

    if (!region)
        return g_strdup("memory");
    if (region->kind < REGION_FILE || !region->name)
        return g_strdup(region->kind < REGION_FILE ? kinds[region->kind] : "memory");
    return g_strdup_printf("%s %s (%s)", kinds[region->kind], region->name,
                           units_bytes((double)(region->end - region->start)).text);
}

static double stride_bytes(const SiteFacts *facts)
{
    return ABS((double)facts->stride.value);
}

// The windows saw addresses this far apart, and the mapping or variable has only so much room. If
// they lie in several, the distance between them means nothing. The caller frees the result.
static char *describe_extent(const Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;
    const Region *region = profile_find_region(explanation->analysis->profile, facts->example_space,
                                               facts->example_addr);

    if (!region || facts->lowest_addr < region->start || facts->highest_addr >= region->end)
        return NULL;
    double seen = (double)(facts->highest_addr - facts->lowest_addr),
           room = (double)(region->end - region->start);
    if (seen <= explanation->machine->l1d_bytes)
        return NULL;
    if (room <= NEARLY_ALL * seen)
        return g_strdup_printf("about %s", units_bytes(room).text);
    // Random accesses soon come near both ends of their data, but each window sees little of a
    // sweep.
    if (!facts_have_stride(facts) && facts->accesses >= MANY_ACCESSES)
        return g_strdup_printf("about %s", units_bytes(seen).text);
    return g_strdup_printf("between %s and %s", units_bytes(seen).text, units_bytes(room).text);
}

static void say_addresses(Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;
    g_autofree char *memory = name_memory(explanation), *extent = describe_extent(explanation);
    g_autofree char *order =
        facts_have_stride(facts)
            ? g_strdup_printf("in steps of %s", units_bytes(stride_bytes(facts)).text)
            : g_strdup("in no regular order");

    if (explanation->insn->op == OP_STRING)
        explanation_say(explanation, "It moves %s at a time in %s.",
                        units_bytes(explanation_rate(facts->bytes, facts->accesses)).text, memory);
    else if (extent)
        explanation_say(explanation, "It ranges over %s of %s %s.", extent, memory, order);
    else
        explanation_say(explanation, "It accesses %s %s.", memory, order);
}

// The level that serves the misses that cost the most.
static Level costliest_level(const Explanation *explanation)
{
    const uint64_t *served = explanation->facts->served;
    Level worst = LEVEL_L2;

    for (Level level = LEVEL_L3; level < LEVEL_COUNT; level++)
        if ((double)served[level] * level_cycles(explanation->machine, level) >
            (double)served[worst] * level_cycles(explanation->machine, worst))
            worst = level;
    return worst;
}

static char *describe_cache(const Machine *machine, Level missed_to)
{
    if (missed_to == LEVEL_MEMORY)
        return g_strdup_printf("last-level cache (%s, of which one core can keep about %s)",
                               units_bytes(machine->l3_bytes).text,
                               units_bytes(machine->l3_bytes * machine->usable_l3_share).text);
    return g_strdup_printf(
        "%s-level cache (%s)", missed_to == LEVEL_L2 ? "first" : "second",
        units_bytes(missed_to == LEVEL_L2 ? machine->l1d_bytes : machine->l2_bytes).text);
}

static void say_level(Explanation *explanation, Level level)
{
    double doublings = explanation->analysis->corrections[explanation->site].miss_doublings;
    g_autofree char *cache = describe_cache(explanation->machine, level);
    uint64_t misses = 0;

    for (Level further = level; further < LEVEL_COUNT; further++)
        misses += explanation->facts->served[further];
    double rate = fmin(explanation_rate(misses, explanation->facts->accesses), 1);

    if (rate > 0)
        explanation_say(explanation, "In the model %s of its accesses miss the %s.",
                        units_percent(rate).text, cache);
    else if (doublings <= 0)
        explanation_say(explanation,
                        "In the model it hits the cache, but has to wait behind other misses.");
    if (doublings >= OVERRULING_DOUBLINGS)
        explanation_say(
            explanation,
            "The samples show that it waits several times as long as the model first guessed.");
    else if (doublings > 0 && rate == 0)
        explanation_say(explanation,
                        "The windows showed no misses, but the samples fit best if it has some.");
}

static void say_crowding(Explanation *explanation)
{
    Crowding crowding = explanation->analysis->crowding[explanation->site];

    if (crowding.part < NOTABLE_CROWDING)
        return;
    explanation_say(explanation,
                    "Its data would fit the cache, but another access's misses slow it down, so "
                    "that access has %s of the blame for this wait.",
                    units_percent(crowding.part).text);
    explanation_relate(explanation, crowding.by, ROLE_CROWDS);
}

static void say_late_prefetch(Explanation *explanation)
{
    explanation_say(
        explanation,
        "In the model %s of its accesses wait for a line that a prefetch asked for too late.",
        units_percent(
            explanation_rate(explanation->facts->after_prefetch, explanation->facts->accesses))
            .text);
    explanation->advice = "Prefetch further ahead, or do other work between the prefetch and this.";
}

// Other loads have links too, but those only work out an address.
static bool feeds_itself(Explanation *explanation)
{
    guint related = explanation->finding->related->len;
    bool loops = explanation->insn->loads && explanation_relate_chain(explanation);

    if (!loops)
        g_array_set_size(explanation->finding->related, related);
    return loops;
}

static void say_likely_addresses(Explanation *explanation)
{
    static const char *const kinds[] = {
        [ADDRESS_STACK] = "It uses the stack, which seldom misses the cache.",
        [ADDRESS_FIXED] = ("Its address does not change, so it can miss the cache only if other "
                           "work evicts its line."),
        [ADDRESS_SMALL] =
            "It indexes a small table, so it can miss the cache only if other work evicts that.",
        [ADDRESS_SEQUENTIAL] =
            "It goes through memory in order, so the limit is probably bandwidth.",
        [ADDRESS_SCATTERED] =
            "Its address can be anywhere, so a cache or TLB miss is the likeliest reason.",
    };
    const BlameNote *note = explanation->note;

    if (note->address == ADDRESS_SCATTERED && note->strides)
        explanation_say(
            explanation,
            "Its address moves by a fixed step, so it may need a new cache line each time.");
    else
        explanation_say(explanation, "%s", kinds[note->address]);
}

static void explain_traced_miss(Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;
    uint64_t misses = facts->accesses - MIN(facts->served[LEVEL_L1], facts->accesses);
    Level level = costliest_level(explanation);

    if (facts->after_prefetch > misses) {
        say_late_prefetch(explanation);
        return;
    }
    say_addresses(explanation);
    say_level(explanation, level);
    say_crowding(explanation);
    if (explanation->insn->op == OP_STRING ||
        explanation_rate(facts->prefetched, misses) > REGULAR) {
        explanation_say(explanation,
                        "The hardware prefetches these lines, so %s bandwidth is the limit.",
                        level == LEVEL_MEMORY ? "memory" : "the cache's");
        explanation->advice = "Move less data: use smaller elements, or merge passes over it.";
    } else if (facts_have_stride(facts)) {
        explanation->advice =
            stride_bytes(facts) >= LINE_BYTES
                ? "Walk the data in the order it is stored: swap the loops, or work in tiles."
                : "Each sequential run ends before the hardware starts to prefetch it. Make the "
                  "runs longer, or prefetch the start of the next one.";
    } else if (feeds_itself(explanation)) {
        explanation_say(explanation,
                        "It waits for its own previous result, so the misses cannot overlap.");
        explanation->advice =
            "Follow several chains at once, or lay the data out in the order it is visited.";
    } else if (explanation->insn->stores && !explanation->insn->loads) {
        explanation_say(explanation, "The store itself retires at once, but later instructions "
                                     "wait for it to leave the store buffer.");
    }
}

void explain_cache_miss(Explanation *explanation)
{
    if (explanation->facts)
        explain_traced_miss(explanation);
    else
        say_likely_addresses(explanation);
}

void explain_tlb_miss(Explanation *explanation)
{
    g_autofree char *memory = name_memory(explanation);

    if (!explanation->facts) {
        say_likely_addresses(explanation);
        return;
    }
    explanation_say(explanation, "It ranges over about %s pages of %s, and a typical TLB holds %s.",
                    units_count((uint64_t)footprints_pages(explanation->analysis->footprints,
                                                           explanation->site))
                        .text,
                    memory, units_count((uint64_t)explanation->machine->tlb_entries).text);
    if (explanation->facts->tlb_misses)
        explanation_say(explanation, "In the model %s of its accesses need a page walk.",
                        units_percent(explanation_rate(explanation->facts->tlb_misses,
                                                       explanation->facts->accesses))
                            .text);
    else
        explanation_say(
            explanation,
            "In the model it needs no page walk, but misses the much smaller first-level TLB.");
}

static void explain_traced_contention(Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;
    const Touch *rival = footprints_rival(explanation->analysis->footprints, facts->example_space,
                                          facts->example_thread, facts->example_addr);
    g_autofree char *memory = name_memory(explanation);

    explanation_say(explanation,
                    "Several threads use its cache line, in %s, and each write takes the line away "
                    "from the others.",
                    memory);
    if (rival)
        explanation_relate(explanation, rival->site, ROLE_SHARES_LINE);
}

void explain_contention(Explanation *explanation)
{
    if (explanation->facts)
        explain_traced_contention(explanation);
    else
        explanation_say(explanation, "Its address does not change, so its line stays in the cache "
                                     "unless another thread writes to it.");
}

void explain_store_forward(Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;
    const BlameNote *note = explanation->note;
    SiteId store = facts ? vote_site(&facts->store) : note->store;
    bool blocked = facts ? facts->blocked * BLOCKED_COST > facts->forwarded : note->blocked;
    g_autofree char *memory = name_memory(explanation);

    explanation_relate(explanation, store, ROLE_BLOCKING_STORE);
    if (store != NO_ID && blocked) {
        explanation_say(explanation,
                        "This %u-byte load from %s overlaps a recent %u-byte store that cannot "
                        "supply all of it, so it waits until the store reaches the cache.",
                        explanation->insn->access_size, memory,
                        insn_table_get(explanation->analysis->insns, store)->access_size);
        return;
    }
    explanation_say(explanation,
                    "It reloads a value that was just stored to %s, and later work waits for "
                    "that round trip.",
                    memory);
    if (!facts && note->threads_may_share && note->address == ADDRESS_FIXED)
        explanation_say(explanation,
                        "If another thread writes to the same cache line, that costs far more.");
    explanation->advice =
        explanation->insn->memory.base == INSN_REG_FRAME
            ? "Keep the value in a register: use a local variable, and compile with optimisation."
            : "Keep the value in a local variable during the loop, and store it afterwards.";
}

void explain_split_access(Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;
    g_autofree char *memory = name_memory(explanation);

    if (!facts) {
        explanation_say(explanation, "Its address does not change and its offset is not aligned, "
                                     "so it may cross a cache line or a page.");
        return;
    }
    bool pages = facts->page_splits * PAGE_SPLIT_COST > facts->line_splits;
    explanation_say(
        explanation,
        "%s of its %u-byte accesses to %s cross a %s boundary and are done in two parts.",
        units_percent(
            explanation_rate(pages ? facts->page_splits : facts->line_splits, facts->accesses))
            .text,
        explanation->insn->access_size, memory, pages ? "page" : "cache-line");
}

static void say_whether_contended(Explanation *explanation)
{
    const Analysis *analysis = explanation->analysis;

    if (!explanation->facts) {
        if (explanation->note->threads_may_share)
            explanation_say(explanation,
                            "It takes far longer if another thread uses its cache line.");
        return;
    }
    if (explanation->facts->shared)
        return;
    explanation_say(explanation, "No window showed another thread competing for its line.");
    if (analysis->profile->threads->len > 1 && analysis->report->windows < FEW_WINDOWS)
        explanation_say(explanation, "But so few windows can miss that: profile a longer run.");
}

void explain_atomic(Explanation *explanation)
{
    g_autofree char *memory = name_memory(explanation);

    if (explanation->insn->op == OP_FENCE) {
        explanation_say(explanation, "The fence waits for all earlier stores to reach the cache.");
        explanation->advice = "Use a weaker memory order, or fence once per batch.";
        return;
    }
    explanation_say(explanation,
                    "A locked update of %s waits for all earlier stores, then takes about %.0f "
                    "cycles.",
                    memory, explanation->machine->lock_cycles);
    say_whether_contended(explanation);
}
