// Runs the target's code untranslated, again and again from one state, and times it.
#include "sandbox/stub/stub.h"

#include <asm/prctl.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#define LINE_BYTES 64
#define LAPS 16
#define ADDRESS_MASK (UINT64_MAX >> 8)
// Parts of an XSAVE area, in words: the x87 and SSE registers, and all that follows the header.
enum { LEGACY_FIRST_WORD = 4, LEGACY_END_WORD = 52, EXTENDED_FIRST_WORD = 72 };

static struct {
    ReplayRun *run; // NULL between runs
    uint64_t start_ns, handler_ns, start_ticks;
    uint64_t random;
    uint32_t sample_count;
    _Alignas(64) uint64_t xstate[STUB_XSTATE_BYTES / sizeof(uint64_t)]; // at the last run's end
} state;

static uint64_t cpu_time_ns(void)
{
    struct timespec now = { 0 };

    STUB_MUST(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t ticks(void)
{
    uint32_t low, high;

    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

// The timer repeats, since a signal that comes before the run has begun is dropped.
static void set_timer(uint64_t delay_ns)
{
    uint64_t delay_us = (delay_ns + 999) / 1000;
    struct itimerval timer = {
        .it_interval = { .tv_usec = delay_ns ? 4000 : 0 },
        .it_value = { (time_t)(delay_us / 1000000), (suseconds_t)(delay_us % 1000000) },
    };

    STUB_MUST(SYS_setitimer, ITIMER_REAL, &timer);
}

// Samples come at random times, or they would fall in step with the code.
static void wait_for_sample_or_limit(const ReplayRun *run)
{
    state.random = stub_mix(state.random + 1);
    set_timer(run->sample_ns ? 1 + state.random % (2 * run->sample_ns) : run->limit_ns);
}

static uint64_t logged_access(uint64_t index)
{
    const ReplayAccessLog *log = &STUB_REPLAY_SHARED->access_log;

    return *(const uint64_t *)(log->runtime_addr + index * log->stride);
}

static void evict_logged_lines(void)
{
    for (uint64_t i = 0; i < STUB_REPLAY_SHARED->access_log.count; i++)
        __asm__ volatile("clflush (%0)" : : "r"(logged_access(i) & ADDRESS_MASK));
    __asm__ volatile("mfence" : : : "memory");
}

static uint64_t digest(void)
{
    uint64_t vectors = 0;

    for (uint64_t i = 0; i < STUB_REPLAY_SHARED->access_log.count; i++) {
        volatile uint8_t *bytes = (uint8_t *)(logged_access(i) & ADDRESS_MASK);

        for (size_t size = logged_access(i) >> 56; size; size--)
            bytes[size - 1] = 0;
    }
    for (size_t i = LEGACY_FIRST_WORD; i < sizeof state.xstate / sizeof *state.xstate; i++) {
        if (i < LEGACY_END_WORD || i >= EXTENDED_FIRST_WORD)
            vectors = stub_mix(vectors ^ state.xstate[i]);
    }
    return vectors + undo_digest();
}

static void start_afresh(const ReplayRun *run)
{
    undo_rewind();
    if (run->flags & RUN_EVICT)
        evict_logged_lines();
    STUB_SHARED->registers = STUB_REPLAY_SHARED->start;
    STUB_SHARED->registers.rip = run->code_addr;
    if (run->flags & RUN_STEP)
        STUB_SHARED->registers.rflags |= RFLAGS_TRAP;
}

static void take_over_from(const ReplayRun *last)
{
    const ReplayShared *shared = STUB_REPLAY_SHARED;

    STUB_SHARED->registers = last->registers;
    STUB_SHARED->registers.rflags &= RFLAGS_STATUS_AND_DIRECTION;
    STUB_SHARED->registers.rip = 0;
    for (size_t i = 0; i < shared->detour_count; i++) {
        if (shared->detours[i].from_addr == last->registers.rip)
            STUB_SHARED->registers.rip = shared->detours[i].to_addr;
    }
}

static void set_guard(const ReplayRun *run, int prot)
{
    if (run->guard_addr)
        STUB_MUST(SYS_mprotect, run->guard_addr, STUB_PAGE_SIZE, prot);
}

static void set_stage(const ReplayRun *run)
{
    const ReplayPoke *pokes = &STUB_REPLAY_SHARED->pokes[run->first_poke];

    if (run->flags & RUN_CONTINUE)
        take_over_from(run - 1);
    else
        start_afresh(run);
    for (size_t i = 0; i < run->poke_count; i++)
        memcpy((void *)pokes[i].runtime_addr, pokes[i].bytes, pokes[i].size);
    for (uint64_t at = 0; at < run->warm_bytes; at += LINE_BYTES)
        (void)*(const volatile uint8_t *)(run->warm_addr + at);
    set_guard(run, PROT_NONE);
}

static void load_vectors(const void *xstate)
{
    uint64_t features = stub_xfeatures();

    __asm__ volatile("xrstor64 (%0)"
                     :
                     : "r"(xstate), "a"(features), "d"(features >> 32)
                     : "memory");
}

// No lap enters the kernel, which would push the code out of the CPU's caches and predictors.
static void time_laps(ReplayRun *run)
{
    *(uint64_t *)run->exit_addr = (uint64_t)stub_return_from_target;
    run->lap_ticks = UINT64_MAX;
    for (int lap = 0; lap < LAPS; lap++) {
        state.run = run;
        load_vectors(STUB_SHARED->xstate);
        uint64_t start_ticks = ticks();

        stub_call_target(run->code_addr);
        uint64_t lap_ticks = ticks() - start_ticks;

        if (lap_ticks < run->lap_ticks)
            run->lap_ticks = lap_ticks;
        undo_rewind();
    }
    *(uint64_t *)run->exit_addr = 0;
}

static void perform(ReplayRun *run)
{
    uint64_t features = stub_xfeatures();

    set_stage(run);
    if (run->exit_addr)
        time_laps(run);
    run->first_sample = state.sample_count;
    state.run = run;
    state.handler_ns = 0;
    load_vectors(run->flags & RUN_CONTINUE ? (void *)state.xstate : STUB_SHARED->xstate);
    wait_for_sample_or_limit(run);
    state.start_ns = cpu_time_ns();
    state.start_ticks = ticks();
    stub_call_target(STUB_SHARED->registers.rip);
    __asm__ volatile("xsave64 %0" : "+m"(state.xstate) : "a"(features), "d"(features >> 32));
    set_timer(0);
    set_guard(run, PROT_READ | PROT_WRITE);

    run->sample_count = state.sample_count - run->first_sample;
    if (STUB_REPLAY_SHARED->peek_addr)
        memcpy(run->peeked, (void *)STUB_REPLAY_SHARED->peek_addr, sizeof run->peeked);
    if (run->flags & RUN_DIGEST)
        run->digest = digest();
}

static StubRegisters registers_of(const greg_t *saved)
{
    static const uint8_t order[] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                     REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15, REG_EFL, REG_RIP };
    union {
        StubRegisters registers;
        uint64_t words[sizeof order];
    } result;

    for (size_t i = 0; i < sizeof order; i++)
        result.words[i] = (uint64_t)saved[order[i]];
    return result.registers;
}

// Returns true if the run goes on.
static bool on_timer(ReplayRun *run, uint64_t rip, uint64_t elapsed_ns)
{
    if (elapsed_ns >= run->limit_ns)
        return false;
    if (!run->sample_ns) {
        set_timer(run->limit_ns - elapsed_ns);
        return true;
    }
    if (state.sample_count < REPLAY_MAX_SAMPLES)
        STUB_REPLAY_SHARED->samples[state.sample_count++] = rip;
    wait_for_sample_or_limit(run);
    return true;
}

static void end_run(int number, const siginfo_t *info, greg_t *saved, uint64_t elapsed_ns)
{
    state.run->signal = number;
    state.run->fault_addr = (uint64_t)info->si_addr;
    state.run->elapsed_ns = elapsed_ns;
    state.run->elapsed_ticks = ticks() - state.start_ticks;
    state.run->registers = registers_of(saved);
    state.run = NULL;
    saved[REG_RIP] = (greg_t)stub_return_from_target;
    saved[REG_EFL] = 0;
}

// Calls that only give memory back, move the heap's end or write output are said to succeed, and
// do nothing. Without that, few windows of a program that allocates would last a millisecond.
static bool pretend_call(const siginfo_t *info, greg_t *saved)
{
    if (info->si_arch != AUDIT_ARCH_X86_64)
        return false;
    if (info->si_syscall == SYS_brk && saved[REG_RDI])
        saved[REG_RAX] = saved[REG_RDI];
    else if (info->si_syscall == SYS_write || info->si_syscall == SYS_pwrite64)
        saved[REG_RAX] = saved[REG_RDX];
    else if (info->si_syscall == SYS_munmap || info->si_syscall == SYS_madvise)
        saved[REG_RAX] = 0;
    else
        return false;
    return true;
}

static bool is_in_stub(uint64_t rip)
{
    return rip - STUB_BASE < STUB_SHARED_OFFSET;
}

// A repeated string instruction traps at each of its rounds.
static void on_step(const siginfo_t *info, greg_t *saved)
{
    uint64_t *samples = STUB_REPLAY_SHARED->samples, rip = (uint64_t)saved[REG_RIP];

    if (is_in_stub(rip) ||
        (state.sample_count > state.run->first_sample && samples[state.sample_count - 1] == rip))
        return;
    if (state.sample_count < REPLAY_MAX_SAMPLES)
        samples[state.sample_count++] = rip;
    else
        end_run(SIGALRM, info, saved, state.run->limit_ns);
}

static void on_signal(int number, const siginfo_t *info, greg_t *saved)
{
    uint64_t now_ns = cpu_time_ns(), rip = (uint64_t)saved[REG_RIP];
    uint64_t elapsed_ns = now_ns - state.start_ns - state.handler_ns;

    if (number == SIGALRM && (!state.run || is_in_stub(rip))) {
        if (state.run)
            wait_for_sample_or_limit(state.run);
        return;
    }
    if ((number == SIGSEGV && info->si_code == SEGV_ACCERR && undo_save((uint64_t)info->si_addr)) ||
        (number == SIGSYS && pretend_call(info, saved)))
        state.handler_ns += cpu_time_ns() - now_ns;
    else if (!state.run)
        STUB_MUST(SYS_exit_group, 0);
    else if (number != SIGALRM || !on_timer(state.run, rip, elapsed_ns))
        end_run(number, info, saved, elapsed_ns);
}

void stub_replay_signal(int number, siginfo_t *info, void *context)
{
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;

    if (number == SIGTRAP && info->si_code == TRAP_TRACE && state.run &&
        state.run->flags & RUN_STEP)
        on_step(info, saved);
    else
        on_signal(number, info, saved);
}

static void perform_all(ReplayShared *shared)
{
    STUB_MUST(SYS_arch_prctl, ARCH_SET_FS, STUB_SHARED->fs_base);
    STUB_MUST(SYS_arch_prctl, ARCH_SET_GS, STUB_SHARED->gs_base);
    state.sample_count = 0;
    for (size_t i = 0; i < shared->run_count; i++)
        perform(&shared->runs[i]);
}

void stub_replay(void)
{
    ReplayShared *shared = STUB_REPLAY_SHARED;

    switch ((ReplayOrder)shared->order) {
    case REPLAY_MAP:
        STUB_MUST(SYS_mmap, shared->runtime_addr, shared->size, PROT_READ | PROT_WRITE,
                  STUB_REPLAY_MAP_FLAGS, -1);
        STUB_TRY(SYS_madvise, shared->runtime_addr, shared->size,
                 shared->huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
        break;
    case REPLAY_WRITE:
        memcpy((void *)shared->runtime_addr, shared->buffer, shared->size);
        break;
    case REPLAY_PROTECT:
        STUB_MUST(SYS_mprotect, shared->runtime_addr, shared->size, shared->prot);
        break;
    case REPLAY_RUN:
        perform_all(shared);
        break;
    case REPLAY_ADVANCE:
        memcpy(STUB_SHARED->xstate, state.xstate, sizeof state.xstate);
        undo_forget();
        break;
    }
}
