// Watches over a replay's run: times it, samples it, and ends it at a signal.
#include "sandbox/stub/stub.h"

#include <linux/audit.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

typedef struct {
    greg_t rip, rsi, rdi;
} WatchStep;

static struct {
    ReplayRun *run; // NULL between runs
    uint64_t start_ns, handler_ns, start_ticks;
    uint64_t random;
    uint32_t sample_count;
    WatchStep last_step;
} state;

static uint64_t cpu_time_ns(void)
{
    struct timespec now = { 0 };

    STUB_MUST(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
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

void watch_forget_samples(void)
{
    state.sample_count = 0;
}

void watch_untimed(ReplayRun *run)
{
    state.run = run;
}

void watch_begin(ReplayRun *run)
{
    run->first_sample = state.sample_count;
    state.run = run;
    state.handler_ns = 0;
    state.last_step.rip = 0;
    wait_for_sample_or_limit(run);
    state.start_ns = cpu_time_ns();
    state.start_ticks = stub_ticks();
}

void watch_end(ReplayRun *run)
{
    set_timer(0);
    run->sample_count = state.sample_count - run->first_sample;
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
    state.run->elapsed_ticks = stub_ticks() - state.start_ticks;
    state.run->registers = registers_of(saved);
    state.run = NULL;
    saved[REG_RIP] = (greg_t)stub_return_from_target;
    saved[REG_EFL] = 0;
}

// Calls that only give memory back, move the heap's end, write output or wake other threads are
// said to succeed, and do nothing. Without that, few windows of a program that allocates would last
// a millisecond. A read gets the file's real bytes.
static bool pretend_call(const siginfo_t *info, greg_t *saved)
{
    if (info->si_arch != AUDIT_ARCH_X86_64)
        return false;
    if (info->si_syscall == SYS_brk && saved[REG_RDI])
        saved[REG_RAX] = saved[REG_RDI];
    else if (info->si_syscall == SYS_write || info->si_syscall == SYS_pwrite64 ||
             (info->si_syscall == SYS_read &&
              input_read((int)saved[REG_RDI], (uint64_t)saved[REG_RSI], (uint64_t)saved[REG_RDX])))
        saved[REG_RAX] = saved[REG_RDX];
    else if (info->si_syscall == SYS_munmap || info->si_syscall == SYS_madvise ||
             (info->si_syscall == SYS_futex && (saved[REG_RSI] & FUTEX_CMD_MASK) == FUTEX_WAKE))
        saved[REG_RAX] = 0;
    else
        return false;
    return true;
}

static bool is_in_stub(uint64_t rip)
{
    return rip - STUB_BASE < STUB_SHARED_OFFSET;
}

// A repeated string instruction traps at each of its rounds. Unlike a branch to itself, it moves a
// pointer.
static bool is_next_round(const greg_t *saved)
{
    bool same = saved[REG_RIP] == state.last_step.rip &&
                (saved[REG_RSI] != state.last_step.rsi || saved[REG_RDI] != state.last_step.rdi);

    state.last_step = (WatchStep){ saved[REG_RIP], saved[REG_RSI], saved[REG_RDI] };
    return same;
}

static void on_step(const siginfo_t *info, greg_t *saved)
{
    if (is_next_round(saved) || is_in_stub((uint64_t)saved[REG_RIP]))
        return;
    if (state.sample_count < REPLAY_MAX_STEPS)
        STUB_REPLAY_SHARED->steps[state.sample_count++] = registers_of(saved);
    else
        end_run(SIGALRM, info, saved, state.run->limit_ns);
}

// Fetching code from a page that was written is refused in the same way, but ends the run.
static bool is_first_write(const siginfo_t *info, const greg_t *saved)
{
    const greg_t instruction_fetch = 0x10; // in a page fault's error code

    return info->si_code == SEGV_ACCERR && !(saved[REG_ERR] & instruction_fetch);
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
    if ((number == SIGSEGV && is_first_write(info, saved) && undo_save((uint64_t)info->si_addr)) ||
        (number == SIGSYS && pretend_call(info, saved)))
        state.handler_ns += cpu_time_ns() - now_ns;
    else if (!state.run)
        STUB_MUST(SYS_exit_group, 0);
    else if (number != SIGALRM || !on_timer(state.run, rip, elapsed_ns))
        end_run(number, info, saved, elapsed_ns);
}

void watch_signal(int number, siginfo_t *info, void *context)
{
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;

    if (number == SIGTRAP && info->si_code == TRAP_TRACE && state.run &&
        state.run->flags & RUN_STEP)
        on_step(info, saved);
    else
        on_signal(number, info, saved);
    // A fault in input_read() ends the run from inside another handler, which had blocked the
    // timer.
    if (!state.run)
        ((ucontext_t *)context)->uc_sigmask.__val[0] &= ~(UINT64_C(1) << (SIGALRM - 1));
}
