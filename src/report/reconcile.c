#include "report/reconcile.h"

#include "base/units.h"
#include "profile/stat_event.h"

// Kernels clear a page with stores of 8 bytes, or with `rep stosb` a cache line at a time.
enum { PAGE_BYTES = 4096, NARROWEST_STORE = 8, WIDEST_STORE = 64 };

// The exact count is the first kind of work, plus the second, less the read-modify-writes.
typedef struct {
    const char *meaning;
    WorkKind kind;
    bool plus_stores, less_updates;
    bool memory, clears; // it counts accesses; those include the kernel's stores
} MetricInfo;

static const MetricInfo metrics[] = {
    [METRIC_INSTRUCTIONS] = { "instructions", .kind = WORK_INSTRUCTIONS },
    [METRIC_LOADS] = { "loads", WORK_LOADS, .memory = true },
    [METRIC_STORES] = { "stores", WORK_STORES, .memory = true, .clears = true },
    [METRIC_MEMORY_OPS] = { "loads and stores", WORK_LOADS, true, true, true, true },
    [METRIC_PURE_LOADS] = { "loads that do not also store", WORK_LOADS, false, true, true, false },
    [METRIC_PURE_STORES] = { "stores that do not also load", WORK_STORES, false, true, true, true },
    [METRIC_UPDATES] = { "read-modify-writes", WORK_UPDATES, .memory = true },
    [METRIC_BRANCHES] = { "branches", .kind = WORK_BRANCHES },
    [METRIC_CONDITIONALS] = { "conditional branches", .kind = WORK_CONDITIONALS },
    [METRIC_TAKEN] = { "taken branches", .kind = WORK_TAKEN },
    [METRIC_FAULTS] = { "page faults", .kind = WORK_FAULTS },
    [METRIC_SYSCALLS] = { "system calls", .kind = WORK_SYSCALLS },
};

typedef struct {
    Reconciled *result;
    const Observation *observed;
    const Profile *profile;
    const Work *total;
    StatEvent event;
    const MetricInfo *info;
} Case;

const char *basis_id(Basis basis)
{
    static const char *const ids[] = { "measured", "estimated", "unsized" };

    return ids[basis];
}

G_GNUC_PRINTF(5, 6)
static void add_source(const Case *at, Basis basis, double low, double high, const char *format,
                       ...)
{
    va_list args;

    va_start(args, format);
    Source source = { basis, low, high, g_strdup_vprintf(format, args) };
    va_end(args);
    g_array_append_val(at->result->sources, source);
    at->result->remainder_low -= high;
    at->result->remainder_high -= low;
}

#define add_unsized(at, ...) add_source(at, BASIS_UNSIZED, 0, 0, __VA_ARGS__)

static bool is_hardware(const Case *at)
{
    return at->event.metric != METRIC_FAULTS && at->event.metric != METRIC_SYSCALLS;
}

static uint64_t all_faults(const Case *at)
{
    const Counting *counting = &at->profile->counting;

    return counting->faults_placed ? at->total->of[WORK_FAULTS] : counting->kernel_faults;
}

// A fault on a load maps the shared page of zeros, or a file's page, and clears nothing.
static void add_cleared_pages(const Case *at)
{
    bool placed = at->profile->counting.faults_placed;
    uint64_t pages = placed ? at->total->of[WORK_STORE_FAULTS] : all_faults(at);
    double bytes = (double)pages * PAGE_BYTES;

    add_source(at, BASIS_ESTIMATED, placed ? bytes / WIDEST_STORE : 0, bytes / NARROWEST_STORE,
               "the kernel clearing %s%s pages of 4 KiB, at %d to %d bytes a store",
               placed ? "" : "up to ", units_count(pages).text, WIDEST_STORE, NARROWEST_STORE);
}

static void add_kernel_sources(const Case *at)
{
    if (at->observed->measured && at->observed->kernel >= 0) {
        add_source(at, BASIS_MEASURED, at->observed->kernel, at->observed->kernel,
                   "in the kernel, in a plain run here");
        return;
    }
    if (at->info->clears)
        add_cleared_pages(at);
    if (is_hardware(at))
        add_unsized(at,
                    "the kernel's %swork for %s page faults, %s system calls and all interrupts",
                    at->info->clears ? "other " : "", units_count(all_faults(at)).text,
                    units_count(at->total->of[WORK_SYSCALLS]).text);
    else if (at->event.metric == METRIC_FAULTS)
        add_unsized(at, "faults inside system calls, as when read() fills new memory");
}

static void add_user_sources(const Case *at)
{
    double excess = at->observed->user - (double)at->result->exact;

    if (at->observed->measured && at->observed->user >= 0) {
        add_source(at, BASIS_MEASURED, excess, excess,
                   "in user mode, where a plain run here gave %s",
                   units_count((uint64_t)at->observed->user).text);
        return;
    }
    if (is_hardware(at))
        add_source(at, BASIS_ESTIMATED, 0, (double)all_faults(at),
                   "up to one extra count for each page fault (and each interrupt)");
    if (at->event.metric == METRIC_FAULTS)
        add_unsized(at, "faults on fetching code, which a counted run does not take");
    if (at->event.tallied == TALLIED_MICRO_OPS)
        add_unsized(at, "micro-operations: many CPUs count some accesses as several");
    if (at->event.tallied == TALLIED_SPECULATIVE)
        add_unsized(at, "micro-operations, and on AMD those run after a wrong prediction");
    if (at->info->memory && at->total->of[WORK_BULK])
        add_unsized(
            at, "the elements of %s rep, gather and scatter instructions, counted here as one each",
            units_count(at->total->of[WORK_BULK]).text);
}

static void add_sources(const Case *at)
{
    if (at->event.kernel)
        add_kernel_sources(at);
    if (at->event.user)
        add_user_sources(at);
    if (at->observed->system_wide)
        add_unsized(at, "all other processes, and perf itself: it counted whole CPUs (-a)");
    if (at->observed->running < 1)
        add_unsized(at, "multiplexing: perf counted for %s of the time and scaled that up",
                    units_percent(at->observed->running).text);
    if (at->event.one_core_kind)
        add_unsized(at, "a hybrid CPU: the event counts on one kind of core only");
}

// NULL if the observation already was such a run.
static char *confirming_command(const Case *at)
{
    const char *name = at->observed->event, *command = at->profile->run.command;
    int length = (int)at->event.name_length;
    const char *colon = length && name[length - 1] == '/' ? "" : ":";

    if (!at->observed->system_wide && at->observed->running >= 1 &&
        at->event.user != at->event.kernel)
        return NULL;
    if (at->event.metric == METRIC_SYSCALLS)
        return g_strdup_printf("perf stat -e %.*s -- %s", length, name,
                               command ? command : "PROGRAM");
    return g_strdup_printf("perf stat -e %.*s%su,%.*s%sk -- %s", length, name, colon, length, name,
                           colon, command ? command : "PROGRAM");
}

static const char *find_problem(const Case *at)
{
    if (at->event.metric == METRIC_UNKNOWN)
        return "unskid does not know this event";
    if (at->observed->state != OBSERVED_VALUE)
        return at->observed->state == OBSERVED_NOT_COUNTED ? "perf did not count it"
                                                           : "that host does not support it";
    if (at->event.metric == METRIC_NONE)
        return "it has no exact counterpart";
    if (!at->profile->counting.complete)
        return "the counts are incomplete";
    if (at->event.metric == METRIC_FAULTS && !at->profile->counting.faults_placed)
        return "the program's page faults could not be told from those of counting";
    return NULL;
}

static uint64_t exact_count(const Case *at)
{
    const uint64_t *of = at->total->of;

    if (!at->event.user)
        return 0;
    return of[at->info->kind] + (at->info->plus_stores ? of[WORK_STORES] : 0) -
           (at->info->less_updates ? of[WORK_UPDATES] : 0);
}

static void source_clear(gpointer source)
{
    g_free(((Source *)source)->text);
}

static Reconciled *reconcile(const Profile *profile, const Work *total, const Observation *observed)
{
    StatEvent event = stat_event_parse(observed->event, profile->run.cpu_name);
    Reconciled *result = g_new(Reconciled, 1);
    Case at = { result, observed, profile, total, event, &metrics[event.metric] };

    *result = (Reconciled){ observed, at.info->meaning, find_problem(&at),
                            .sources = g_array_new(false, false, sizeof(Source)) };
    g_array_set_clear_func(result->sources, source_clear);
    if (result->problem)
        return result;
    result->exact = exact_count(&at);
    result->difference = observed->value - (double)result->exact;
    result->remainder_low = result->remainder_high = result->difference;
    result->command = confirming_command(&at);
    add_sources(&at);
    // All unsized sources add to a count, but for these two.
    if (result->remainder_high >= 0 && observed->running >= 1 && !event.one_core_kind)
        result->remainder_low = MAX(result->remainder_low, 0);
    return result;
}

static void reconciled_free(gpointer data)
{
    Reconciled *reconciled = data;

    g_array_unref(reconciled->sources);
    g_free(reconciled->command);
    g_free(reconciled);
}

GPtrArray *reconcile_all(const Profile *profile, const Work *total)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(reconciled_free);

    for (guint i = 0; i < profile->observations->len; i++)
        g_ptr_array_add(
            all, reconcile(profile, total, &g_array_index(profile->observations, Observation, i)));
    return all;
}
