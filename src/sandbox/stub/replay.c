// Runs the target's code untranslated, again and again from one state.
#include "sandbox/stub/stub.h"

#include <asm/prctl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define LINE_BYTES 64
#define LINEAR_REPEATS 16
#define PROBE_TRIPS 256
// Parts of an XSAVE area, in words: the x87 and SSE registers, and all that follows the header.
enum { LEGACY_FIRST_WORD = 4, LEGACY_END_WORD = 52, EXTENDED_FIRST_WORD = 72 };

static _Alignas(64) uint64_t last_xstate[STUB_XSTATE_BYTES / sizeof(uint64_t)]; // at a run's end

static uint64_t digest(void)
{
    uint64_t vectors = 0;

    accesses_clear_stores();
    for (size_t i = LEGACY_FIRST_WORD; i < sizeof last_xstate / sizeof *last_xstate; i++) {
        if (i < LEGACY_END_WORD || i >= EXTENDED_FIRST_WORD)
            vectors = stub_mix(vectors ^ last_xstate[i]);
    }
    return vectors + undo_digest();
}

static void start_afresh(const ReplayRun *run)
{
    undo_rewind();
    input_rewind();
    if (run->flags & RUN_EVICT)
        accesses_evict();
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

static void prepare(const ReplayRun *run)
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

// No repeat enters the kernel, which would push the code out of the CPU's caches and predictors.
static void time_linear_trace(ReplayRun *run)
{
    *(uint64_t *)run->exit_addr = (uint64_t)stub_return_from_target;
    run->linear_ticks = UINT64_MAX;
    for (int i = 0; i < LINEAR_REPEATS; i++) {
        watch_untimed(run);
        load_vectors(STUB_SHARED->xstate);
        uint64_t start_ticks = stub_ticks();

        stub_call_target(run->code_addr);
        uint64_t linear_ticks = stub_ticks() - start_ticks;

        if (linear_ticks < run->linear_ticks)
            run->linear_ticks = linear_ticks;
        undo_rewind();
    }
    *(uint64_t *)run->exit_addr = 0;
}

// Only the core's width limits this, so it slows down while another thread shares the core.
static uint64_t probe_core(void)
{
    uint64_t start_ticks = stub_ticks(), trips = PROBE_TRIPS;

    __asm__ volatile(".p2align 6\n1: .rept 62\nnop\n.endr\ndec %0\njnz 1b" : "+r"(trips));
    return stub_ticks() - start_ticks;
}

static void perform(ReplayRun *run)
{
    uint64_t features = stub_xfeatures();

    prepare(run);
    if (run->exit_addr)
        time_linear_trace(run);
    load_vectors(run->flags & RUN_CONTINUE ? (void *)last_xstate : STUB_SHARED->xstate);
    watch_begin(run);
    stub_call_target(STUB_SHARED->registers.rip);
    __asm__ volatile("xsave64 %0" : "+m"(last_xstate) : "a"(features), "d"(features >> 32));
    watch_end(run);
    run->probe_ticks = probe_core();
    set_guard(run, PROT_READ | PROT_WRITE);

    run->rewind_bytes = undo_size();
    if (STUB_REPLAY_SHARED->peek_addr)
        memcpy(run->peeked, (void *)STUB_REPLAY_SHARED->peek_addr, sizeof run->peeked);
    if (run->flags & RUN_DIGEST)
        run->digest = digest();
    if (run->flags & RUN_SURVEY)
        run->lines = accesses_survey();
}

static void perform_all(ReplayShared *shared)
{
    STUB_MUST(SYS_arch_prctl, ARCH_SET_FS, STUB_SHARED->fs_base);
    STUB_MUST(SYS_arch_prctl, ARCH_SET_GS, STUB_SHARED->gs_base);
    watch_forget_samples();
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
    case REPLAY_RESET:
        undo_rewind();
        undo_forget();
        break;
    case REPLAY_ADVANCE:
        memcpy(STUB_SHARED->xstate, last_xstate, sizeof last_xstate);
        input_advance();
        undo_forget();
        break;
    }
}
