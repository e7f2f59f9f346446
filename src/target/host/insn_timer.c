#include "target/host/insn_timer.h"

#include "arch/x86/probe/probe.h"
#include "base/clock.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#define HOT_SHARE 0.01
// How far a sample may be from the instruction that caused it: a retire group or two either way.
#define REACH 12

// A core runs wide vector instructions at a quarter of its speed until their units have power,
// which takes tens of microseconds.
#define PROBE_NS 100000

enum { MOST_PROBES = 128, CALLS = 16, TRIES = 3, FLUSH_DENORMALS = 0x8040 };

// Shared with the child.
typedef struct {
    uint8_t code[MOST_PROBES][PROBE_CODE_BYTES];
    double ns[MOST_PROBES]; // 0 until it has been timed
    unsigned started;
} ProbeBench;

// Plain arithmetic is fast everywhere. The model has probes of its own for what is left out here.
static bool is_worth_timing(const Insn *insn)
{
    bool is_plain_move = insn->op == OP_NONE && !((insn->reads | insn->writes) & INSN_VECTOR_REGS);

    return insn->meaning == MEANS_OTHER && insn->flow == FLOW_NEXT && !insn->locked &&
           !is_plain_move && insn->op <= OP_MICROCODE && insn->op != OP_INT_DIVIDE &&
           insn->op != OP_GATHER;
}

static void mark_neighbours(const Profile *profile, SiteId site, bool *marked)
{
    SiteId before = site, after = site;

    for (int i = 0; i < REACH && before != NO_ID;
         i++, before = profile_site_before(profile, before))
        marked[before] = true;
    for (int i = 0; i < REACH && after != NO_ID; i++, after = profile_site_after(profile, after))
        marked[after] = true;
}

static bool *sites_near_samples(const Profile *profile)
{
    g_autofree double *samples = g_new0(double, profile->sites->len);
    bool *marked = g_new0(bool, profile->sites->len);
    double total = 0;

    for (guint i = 0; i < profile->tallies->len; i++) {
        const Tally *tally = profile->tallies->pdata[i];

        samples[tally->sample.site] += (double)tally->count;
        total += (double)tally->count;
    }
    for (SiteId site = 0; site < profile->sites->len; site++)
        if (samples[site] > HOT_SHARE * total)
            mark_neighbours(profile, site, marked);
    return marked;
}

static unsigned write_probes(const Profile *profile, ProbeBench *bench, SiteId *sites)
{
    g_autofree bool *marked = sites_near_samples(profile);
    unsigned count = 0;

    for (SiteId id = 0; id < profile->sites->len && count < MOST_PROBES; id++) {
        const Site *site = profile_site(profile, id);
        Insn insn;

        if (marked[id] && profile_object(profile, site->object)->bits == 64 &&
            profile_decode(profile, id, &insn) && is_worth_timing(&insn) &&
            probe_write(site->bytes, site->length, bench->code[count]))
            sites[count++] = id;
    }
    return count;
}

// The probes lack the type marks that this sanitizer looks for before a function.
__attribute__((no_sanitize("undefined"))) static double time_probe(InsnProbe *probe)
{
    _Alignas(64) char scratch[PROBE_SCRATCH_BYTES + 64] = { 0 };
    double least_ns = INFINITY;

    for (uint64_t end_ns = clock_now_ns() + PROBE_NS, i = 0; i < TRIES || clock_now_ns() < end_ns;
         i++) {
        uint64_t start_ns = clock_now_ns();

        for (int call = 0; call < CALLS; call++)
            probe(scratch);
        least_ns = fmin(least_ns, (double)(clock_now_ns() - start_ns));
    }
    return least_ns / (CALLS * PROBE_REPEATS);
}

static void leave_quietly(G_GNUC_UNUSED int number)
{
    _exit(1);
}

G_GNUC_NORETURN static void time_probes(ProbeBench *bench, unsigned count)
{
    static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP };

    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        signal(faults[i], leave_quietly);
    _mm_setcsr(_mm_getcsr() | FLUSH_DENORMALS);
    if (mprotect(bench->code, sizeof bench->code, PROT_READ | PROT_EXEC) != 0)
        _exit(0);
    while (bench->started < count) {
        unsigned index = bench->started++;

        bench->ns[index] = time_probe((InsnProbe *)bench->code[index]);
    }
    _exit(0);
}

// A probe that faults ends its child, and the next child goes on after it.
static void run_children(ProbeBench *bench, unsigned count)
{
    for (unsigned before = UINT_MAX; bench->started < count && bench->started != before;) {
        before = bench->started;

        pid_t child = fork();
        if (child == 0)
            time_probes(bench, count);
        while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
}

void insn_timer_run(Profile *profile)
{
    ProbeBench *bench =
        mmap(NULL, sizeof *bench, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    SiteId sites[MOST_PROBES];

    if (bench == MAP_FAILED)
        return;
    unsigned count = write_probes(profile, bench, sites);
    run_children(bench, count);
    for (unsigned i = 0; i < count; i++)
        if (bench->ns[i] > 0)
            g_array_append_vals(
                profile->timings,
                &(InsnTiming){ sites[i], fmin(bench->ns[i] * profile->machine.clock_ghz,
                                              INSN_TIMING_MOST_CYCLES) },
                1);
    munmap(bench, sizeof *bench);
}
