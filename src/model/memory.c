#include "model/memory.h"

#include "model/cache.h"
#include "model/hierarchy.h"

#include <math.h>

enum {
    MAX_PREFETCH_STRIDE = 32 * LINE_BYTES,
    STRIDES_TO_PREFETCH = 2,
    FILLS = 1024,
    GRANULE_SHIFT = 2,
    GRANULES = 8192,
    IN_FLIGHT_STEPS = 1024, // a step further back than this has finished
    LOAD_LINE_SPLIT_CYCLES = 1,
    STORE_LINE_SPLIT_CYCLES = 3,
    LOAD_PAGE_SPLIT_CYCLES = 4,
    SPLIT_LOCK_CYCLES = 2000,
    STRING_BYTES_PER_CYCLE = 32,
    STRING_CYCLES_PER_ELEMENT = 2, // where it cannot move whole lines
    STRING_PARALLEL_LINES = 24,
};

// A line's latency depends on its slice of the last level and on its bank of memory. With equal
// latencies, the second of two neighbouring misses would never be waited for.
#define LATENCY_SPREAD 0.35
// Under a hypervisor a page walk can miss the caches several times. Over 256 MiB on an Ice Lake
// guest, walks added one memory latency to a chain of loads, and two to loads that overlapped.
#define LONGEST_WALK 2.5

// The `step` fields count from 1, so that 0 is an empty entry.
typedef struct {
    uint64_t line;
    uint32_t step;
} Fill;

typedef struct {
    uint64_t runtime_addr;
    uint32_t size, step;
} Store;

struct Memory {
    const Machine *machine;
    InsnTable *insns;
    const Footprints *footprints;
    Facts *facts;
    Hierarchy *hierarchy;
    Fill fills[FILLS];      // the latest misses, by line
    Store stores[GRANULES]; // the latest store to each four bytes
    const Window *window;
    const Step *steps;
    bool has_shared_lines;
};

typedef struct {
    uint32_t number; // from 1
    SiteId site;
    const Insn *insn;
    SiteFacts *facts;
    Outcome *outcome;
} CurrentAccess;

Memory *memory_new(InsnTable *insns, const Footprints *footprints, Facts *facts)
{
    Memory *memory = g_new0(Memory, 1);

    memory->machine = &insns->profile->machine;
    memory->insns = insns;
    memory->footprints = footprints;
    memory->facts = facts;
    memory->hierarchy = hierarchy_new(insns->profile, footprints);
    return memory;
}

void memory_free(Memory *memory)
{
    hierarchy_free(memory->hierarchy);
    g_free(memory);
}

static void keep_example(const Memory *memory, const CurrentAccess *step, const Access *access)
{
    step->facts->example_space = memory->window->space;
    step->facts->example_thread = memory->window->thread;
    step->facts->example_addr = access->runtime_addr;
}

static void follow_stride(SiteFacts *facts, uint64_t runtime_addr)
{
    int64_t stride = (int64_t)(runtime_addr - facts->last_addr);

    if (stride == facts->last_stride) {
        facts->equal_strides = (uint8_t)MIN(facts->equal_strides + 1, STRIDES_TO_PREFETCH);
        facts->strided++;
        vote_cast(&facts->stride, stride, 1);
    } else {
        facts->equal_strides = 0;
    }
    facts->lowest_addr = facts->highest_addr ? MIN(facts->lowest_addr, runtime_addr) : runtime_addr;
    facts->highest_addr = MAX(facts->highest_addr, runtime_addr);
    facts->last_addr = runtime_addr;
    facts->last_stride = stride;
}

static bool missed_lately(const Memory *memory, uint64_t line)
{
    return memory->fills[line % FILLS].step && memory->fills[line % FILLS].line == line;
}

static bool is_sweeping(const SiteFacts *facts)
{
    return facts->equal_strides >= STRIDES_TO_PREFETCH;
}

// The hardware follows one instruction's stride, and any run of neighbouring lines.
static bool is_prefetched(const Memory *memory, const SiteFacts *facts, uint64_t line)
{
    if (is_sweeping(facts) && facts->last_stride <= MAX_PREFETCH_STRIDE &&
        facts->last_stride >= -MAX_PREFETCH_STRIDE)
        return true;
    return (missed_lately(memory, line - 1) && missed_lately(memory, line - 2)) ||
           (missed_lately(memory, line + 1) && missed_lately(memory, line + 2));
}

static uint16_t distance_to(const CurrentAccess *step, uint32_t earlier)
{
    return earlier && step->number - earlier < IN_FLIGHT_STEPS ? (uint16_t)(step->number - earlier)
                                                               : 0;
}

// A step has room for one miss, so it keeps its longest.
static bool add_miss(const CurrentAccess *step, const Access *access, double cache_cycles,
                     double tlb_cycles)
{
    Outcome *outcome = step->outcome;

    if (cache_cycles + tlb_cycles <= outcome->miss_cycles)
        return false;
    outcome->miss_cycles = (float)(cache_cycles + tlb_cycles);
    outcome->miss_cause = tlb_cycles > cache_cycles ? CAUSE_TLB_MISS : CAUSE_CACHE_MISS;
    outcome->prefetched = false;
    outcome->hidden_percent = 0;
    outcome->store_missed = access->flags == ACCESS_STORE;
    return true;
}

// Several instructions that each skip lines may take every line between them.
static double lines_per_step(const Memory *memory, const SiteFacts *facts)
{
    uint64_t line = facts->last_addr >> LINE_SHIFT;

    if (!is_sweeping(facts) || missed_lately(memory, line - 1) || missed_lately(memory, line + 1))
        return 1;
    return fabs((double)facts->last_stride) / LINE_BYTES;
}

// How long a prefetched line holds its buffer, for a sweep to go at the speed of the host's probes.
static double sweep_cycles(const Machine *machine, double lines_per_step)
{
    return (lines_per_step > 1 ? machine->stride_cycles : machine->stream_cycles) *
           machine->parallel_load_misses;
}

// Data that is known to fit a cache twice over loses only some of its lines to other data. From the
// second level, the prefetcher hides that from a sweep.
static double longest_miss(const Memory *memory, const CurrentAccess *step, bool prefetched,
                           bool walked)
{
    const Machine *machine = memory->machine;
    double bytes = footprints_lines(memory->footprints, step->site) * LINE_BYTES;
    Level home = footprints_lines_are_settled(memory->footprints, step->site)
                     ? MAX(level_holding(machine, 2 * bytes), LEVEL_L2)
                     : LEVEL_MEMORY;

    if (prefetched)
        return home == LEVEL_L2
                   ? 0
                   : BUSY_MEMORY * sweep_cycles(machine, lines_per_step(memory, step->facts));
    return (home == LEVEL_MEMORY ? BUSY_MEMORY * machine->memory_cycles
                                 : level_cycles(machine, home + 1) / 2) +
           walked * LONGEST_WALK * machine->memory_cycles;
}

// The prefetcher hides the whole wait for neighbouring lines, and less of it as the stride grows to
// that of the probe that skips lines.
static void add_prefetched_miss(const Memory *memory, const CurrentAccess *step,
                                const Access *access, double cache_cycles)
{
    const Machine *machine = memory->machine;
    double lines = lines_per_step(memory, step->facts);
    double cycles = fmin(cache_cycles, sweep_cycles(machine, lines));
    double wait = machine->stride_wait_cycles * CLAMP((lines - 1) / 3, 0, 1) * cache_cycles /
                  machine->memory_cycles;

    if (!add_miss(step, access, cycles, 0))
        return;
    step->outcome->prefetched = true;
    step->outcome->hidden_percent = (uint8_t)(100 - 100 * fmin(wait / cycles, 1));
}

static void share_fill(const Memory *memory, const CurrentAccess *step, const Fill *fill)
{
    step->outcome->filler_distance = distance_to(step, fill->step);
    if (step->outcome->filler_distance)
        step->facts->after_prefetch +=
            insn_table_get(memory->insns, memory->steps[fill->step - 1].site)->op == OP_PREFETCH;
}

static void find_data(Memory *memory, const CurrentAccess *step, const Access *access)
{
    uint64_t addr = access->runtime_addr, line = addr >> LINE_SHIFT;
    Fill *fill = &memory->fills[line % FILLS];
    bool sweeps = is_sweeping(step->facts);
    bool guessed;
    Level level = hierarchy_find_line(memory->hierarchy, step->site, addr, sweeps, &guessed);
    double luck =
        guessed ? 1 + LATENCY_SPREAD * ((double)scramble(scramble(line)) / 0x1p31 - 1) : 1;
    double cache_cycles =
        luck * (level_cycles(memory->machine, level) - memory->machine->l1_cycles);
    bool foreseen = (guessed || level != LEVEL_L1) && is_prefetched(memory, step->facts, line);
    bool walked, prefetched = foreseen && level != LEVEL_L1;
    double tlb_cycles = hierarchy_translate(memory->hierarchy, step->site, addr, sweeps, &walked);

    step->facts->served[level]++;
    step->facts->prefetched += prefetched;
    step->facts->tlb_misses += walked;
    // A store or a prefetch does not wait for its line, but cannot retire without its page's
    // address.
    if (!(access->flags & ACCESS_LOAD) && !prefetched)
        step->outcome->walk_cycles = (float)tlb_cycles;
    if (level != LEVEL_L1)
        *fill = (Fill){ line, step->number };
    else if (fill->line == line)
        share_fill(memory, step, fill);
    if (guessed || walked)
        step->outcome->longest_miss_cycles =
            (float)(luck * longest_miss(memory, step, foreseen, walked));
    if (guessed && step->outcome->miss_cycles == 0)
        step->outcome->store_missed = access->flags == ACCESS_STORE;
    if (level == LEVEL_L1 && tlb_cycles == 0)
        return;
    if (prefetched)
        add_prefetched_miss(memory, step, access, cache_cycles);
    else
        add_miss(step, access, cache_cycles, tlb_cycles);
    if (!step->facts->shared)
        keep_example(memory, step, access);
}

static void check_split(const Memory *memory, const CurrentAccess *step, const Access *access)
{
    uint64_t crossed = access->runtime_addr ^ (access->runtime_addr + access->size - 1);
    bool page = crossed >> PAGE_BITS, stores = access->flags & ACCESS_STORE;
    double cycles = page ? LOAD_PAGE_SPLIT_CYCLES : LOAD_LINE_SPLIT_CYCLES;

    if (crossed < LINE_BYTES || access->flags & ACCESS_PREFETCH)
        return;
    if (step->insn->locked)
        cycles = SPLIT_LOCK_CYCLES;
    else if (stores)
        cycles = page ? memory->machine->page_split_cycles : STORE_LINE_SPLIT_CYCLES;
    step->outcome->split_cycles = (float)cycles;
    step->outcome->store_split = stores && !step->insn->locked;
    step->facts->page_splits += page;
    step->facts->line_splits += !page;
}

static size_t granule_count(const Access *access)
{
    uint64_t offset = access->runtime_addr % (1 << GRANULE_SHIFT);

    return ((offset + CLAMP(access->size, 1, LINE_BYTES) - 1) >> GRANULE_SHIFT) + 1;
}

static Store *granule(Memory *memory, const Access *access, size_t nth)
{
    return &memory->stores[((access->runtime_addr >> GRANULE_SHIFT) + nth) % GRANULES];
}

static void find_store(Memory *memory, const CurrentAccess *step, const Access *load)
{
    uint64_t start = load->runtime_addr, end = start + load->size;
    Store latest = { 0 };

    for (size_t i = 0; i < granule_count(load); i++) {
        const Store *store = granule(memory, load, i);

        if (store->step > latest.step && store->runtime_addr < end &&
            start < store->runtime_addr + store->size)
            latest = *store;
    }
    step->outcome->store_distance = distance_to(step, latest.step);
    if (!step->outcome->store_distance)
        return;
    step->outcome->blocked = start < latest.runtime_addr || end > latest.runtime_addr + latest.size;
    step->facts->blocked += step->outcome->blocked;
    step->facts->forwarded += !step->outcome->blocked;
    vote_cast(&step->facts->store, memory->steps[latest.step - 1].site, 1);
}

static void check_sharing(const Memory *memory, const CurrentAccess *step, const Access *access)
{
    const Window *window = memory->window;

    if (!footprints_rival(memory->footprints, window->space, window->thread, access->runtime_addr))
        return;
    step->outcome->shared_line = (uint8_t)(scramble(access->runtime_addr >> LINE_SHIFT) % 255 + 1);
    step->facts->shared++;
    keep_example(memory, step, access);
}

static void simulate_access(Memory *memory, const CurrentAccess *step, const Access *access)
{
    find_data(memory, step, access);
    check_split(memory, step, access);
    if (access->flags & ACCESS_LOAD)
        find_store(memory, step, access);
    if (access->flags & ACCESS_STORE)
        for (size_t i = 0; i < granule_count(access); i++)
            *granule(memory, access, i) =
                (Store){ access->runtime_addr, access->size, step->number };
    if (memory->has_shared_lines)
        check_sharing(memory, step, access);
}

// Microcode moves whole lines unless it compares, or the ranges nearly coincide.
static bool goes_by_elements(const Access *ranges, unsigned count)
{
    if (!(ranges[count - 1].flags & ACCESS_STORE))
        return true;
    return count > 1 && ranges[1].runtime_addr - ranges[0].runtime_addr < LINE_BYTES;
}

static void simulate_string(Memory *memory, const CurrentAccess *step, const Access *ranges,
                            unsigned count)
{
    const Machine *machine = memory->machine;
    double bytes = ranges->size,
           footprint = footprints_lines(memory->footprints, step->site) * LINE_BYTES;
    Level level = level_holding(machine, MAX(bytes * count, footprint));
    double line_cycles = level_cycles(machine, level) - machine->l1_cycles;
    bool slow = goes_by_elements(ranges, count);

    step->outcome->work_cycles =
        (float)(slow ? bytes / MAX(step->insn->access_size, 1) * STRING_CYCLES_PER_ELEMENT
                     : bytes / STRING_BYTES_PER_CYCLE);
    step->facts->overlaps += slow && step->insn->stores;
    step->facts->served[level]++;
    add_miss(step, ranges, line_cycles * MAX(bytes * count / LINE_BYTES / STRING_PARALLEL_LINES, 1),
             0);
}

static void simulate_step(Memory *memory, const CurrentAccess *step, const Access *accesses,
                          unsigned count)
{
    if (!step->facts->accesses)
        keep_example(memory, step, accesses);
    step->facts->accesses += step->insn->op == OP_GATHER ? count : 1;
    step->facts->bytes += accesses->size;
    follow_stride(step->facts, accesses->runtime_addr);
    if (step->insn->op == OP_STRING) {
        simulate_string(memory, step, accesses, count);
        return;
    }
    for (unsigned i = 0; i < count; i++)
        simulate_access(memory, step, &accesses[i]);
}

void memory_simulate(Memory *memory, const Window *window, const Trace *trace, Outcome *outcomes)
{
    const Access *accesses = (const Access *)trace->accesses->data;

    memory->window = window;
    memory->steps = (const Step *)trace->steps->data;
    memory->has_shared_lines =
        memory->machine->allowed_cpus > 1 && footprints_has_shared_lines(memory->footprints);
    memset(memory->fills, 0, sizeof memory->fills);
    memset(memory->stores, 0, sizeof memory->stores);
    hierarchy_start(memory->hierarchy, window->space);
    for (uint32_t i = 0; i < trace->steps->len; i++) {
        Step step = memory->steps[i];

        if (!step.access_count)
            continue;
        simulate_step(memory,
                      &(CurrentAccess){ i + 1, step.site, insn_table_get(memory->insns, step.site),
                                        facts_of(memory->facts, step.site), &outcomes[i] },
                      accesses, step.access_count);
        accesses += step.access_count;
    }
}
