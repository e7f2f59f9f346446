#include "analysis/explain/kernel_work.h"

#include "analysis/state/syscall.h"
#include "base/clock.h"
#include "base/compare.h"

#include <math.h>

// Each sum passes over whole tables, so the many tiny findings of a large profile go without.
#define LEAST_SHARE 0.001
#define LEAST_SAMPLES 20 // for each function's share to be within about ten points

static bool is_culprit(const Finding *finding, SiteId site)
{
    for (guint i = 0; i < finding->culprits->len; i++)
        if (g_array_index(finding->culprits, SiteShare, i).site == site)
            return true;
    return false;
}

static int by_function_share(const void *a, const void *b)
{
    return compare_shares(((const KernelFunction *)a)->share, ((const KernelFunction *)b)->share);
}

static void add_to_function(GArray *functions, GHashTable *numbers, const KernelSamples *row)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, row->function));

    if (!number) {
        number = g_array_append_vals(functions, &(KernelFunction){ row->function, 0 }, 1)->len;
        g_hash_table_insert(numbers, (gpointer)row->function, GUINT_TO_POINTER(number));
    }
    g_array_index(functions, KernelFunction, number - 1).share += (double)row->samples;
}

static void find_functions(const Profile *profile, const Finding *finding, KernelWork *work)
{
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(KernelFunction));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL); // by interned name, from 1
    double samples = 0;

    for (guint i = 0; i < profile->kernel_samples->len; i++) {
        const KernelSamples *row = &g_array_index(profile->kernel_samples, KernelSamples, i);

        if (is_culprit(finding, row->site)) {
            add_to_function(functions, numbers, row);
            samples += (double)row->samples;
        }
    }
    g_array_sort(functions, by_function_share);
    work->function_count = samples < LEAST_SAMPLES ? 0 : MIN(functions->len, KERNEL_MOST_FUNCTIONS);
    for (size_t i = 0; i < work->function_count; i++) {
        work->functions[i] = g_array_index(functions, KernelFunction, i);
        work->functions[i].share /= samples;
    }
}

// By thread: whether a sample found it in the finding's system call. The caller frees the result.
static bool *find_calling_threads(const Report *report, const Finding *finding)
{
    bool *calls = g_new0(bool, report->profile->threads->len);

    for (guint i = 0; i < report->tallies->len; i++) {
        Sample sample = ((const Tally *)report->tallies->pdata[i])->sample;

        if (sample.kind == SAMPLE_SYSCALL && sample.thread != NO_ID &&
            is_culprit(finding, sample.site))
            calls[sample.thread] = true;
    }
    return calls;
}

static void find_rates(const Report *report, const Finding *finding, bool reads, KernelWork *work)
{
    const GArray *rows = report->profile->thread_io;
    g_autofree bool *calls_here = find_calling_threads(report, finding);
    uint64_t start_ns = UINT64_MAX, end_ns = 0;
    double calls = 0, bytes = 0;

    for (guint i = 0; i < rows->len; i++) {
        const ThreadIo *io = &g_array_index(rows, ThreadIo, i);

        if (!calls_here[io->thread])
            continue;
        calls += (double)(reads ? io->counts.reads : io->counts.writes);
        bytes += (double)(reads ? io->counts.read_bytes : io->counts.written_bytes);
        start_ns = MIN(start_ns, io->start_ns);
        end_ns = MAX(end_ns, io->end_ns);
    }
    if (calls > 0) {
        work->calls_per_second = fmin(calls * NS_PER_S / (double)(end_ns - start_ns), 0x1p63);
        work->bytes_per_call = bytes / calls;
    }
}

KernelWork *kernel_work_of(const Analysis *analysis, const Finding *finding)
{
    // The calls that the kernel counts. recv() and send() are not among them.
    static const char *const reads[] = { "read", "pread64", "readv", "preadv", "preadv2", NULL };
    static const char *const writes[] = {
        "write", "pwrite64", "writev", "pwritev", "pwritev2", NULL
    };
    KernelWork *work = g_new0(KernelWork, 1);

    if (finding->share < LEAST_SHARE || analysis->report->event != 0)
        return work;
    g_autofree char *name =
        finding->cause == CAUSE_SYSCALL ? syscall_name(analysis, finding_culprit(finding)) : NULL;

    find_functions(analysis->profile, finding, work);
    if (name && (g_strv_contains(reads, name) || g_strv_contains(writes, name)))
        find_rates(analysis->report, finding, g_strv_contains(reads, name), work);
    return work;
}
