#include "sandbox/twin.h"

#include "sandbox/window/run.h"

#include <cpuid.h>

#define STATUS_AND_DIRECTION_FLAGS 0xcd5

// A window's own interface shows no values, so this goes one level below it.
static const SandboxRun *run_translated(const Subject *subject)
{
    static SandboxRun run;
    Maps *maps = maps_read(subject->state.tid, MAPS_PLAIN, NULL);
    Placement placement;

    if (!run.sandbox) {
        g_assert_true(placement_choose(subject->state.tid, maps, &placement, NULL));
        run.sandbox = sandbox_start(&placement, NULL);
        run.mirror = mirror_new(run.sandbox->pool);
        run.cache = code_cache_new(run.sandbox, run.mirror);
    }
    sandbox_send(run.sandbox, (StubRequest){ .kind = STUB_CLEAR });
    code_cache_next_window(run.cache);
    mirror_begin(run.mirror, subject->state.tid, maps, SUBJECT_LIMITS.bytes);
    sandbox_run_run(&run, &subject->state, TRACE_MAX_STEPS, clock_now_ns() + SUBJECT_LIMITS.time_ns,
                    false);
    g_assert_cmpstr(run.reason, ==, NULL);
    g_assert_cmpint(run.end, ==, WINDOW_SYSCALL);
    return &run;
}

static void assert_same_registers(const StubRegisters *got, const struct user_regs_struct *want)
{
#define SAME(name) g_assert_cmphex(got->name, ==, want->name)
    SAME(rax);
    SAME(rcx);
    SAME(rdx);
    SAME(rbx);
    SAME(rsp);
    SAME(rbp);
    SAME(rsi);
    SAME(rdi);
    SAME(r8);
    SAME(r9);
    SAME(r10);
    SAME(r11);
    SAME(r12);
    SAME(r13);
    SAME(r14);
    SAME(r15);
    g_assert_cmphex((got->rflags ^ want->eflags) & STATUS_AND_DIRECTION_FLAGS, ==, 0);
}

// XSAVE need not write a component that is in its initial state, which for these is all zeros.
static uint8_t component_byte(const uint8_t *xstate, unsigned component, size_t offset)
{
    const size_t in_use_offset = 512;

    return xstate[in_use_offset] >> component & 1 ? xstate[offset] : 0;
}

static void assert_same_component(const uint8_t *got, const uint8_t *want, unsigned component,
                                  size_t offset, size_t size)
{
    for (size_t i = offset; i < offset + size; i++)
        g_assert_cmphex(component_byte(got, component, i), ==, component_byte(want, component, i));
}

static void assert_same_vectors(const uint8_t *got, const uint8_t *want)
{
    enum { X87, SSE, AVX, MASKS = 5, ZMM_HIGH, ZMM_UPPER };
    static const unsigned extended[] = { AVX, MASKS, ZMM_HIGH, ZMM_UPPER };
    const struct user_fpregs_struct *legacy = (const void *)got, *wanted = (const void *)want;
    unsigned size, offset, unused;

    g_assert_cmphex(legacy->mxcsr, ==, wanted->mxcsr);
    assert_same_component(got, want, X87, offsetof(struct user_fpregs_struct, st_space),
                          sizeof legacy->st_space);
    assert_same_component(got, want, SSE, offsetof(struct user_fpregs_struct, xmm_space),
                          sizeof legacy->xmm_space);
    for (size_t i = 0; i < G_N_ELEMENTS(extended); i++) {
        __cpuid_count(0xd, extended[i], size, offset, unused, unused);
        assert_same_component(got, want, extended[i], offset, size);
    }
}

static void assert_same_memory(const Mirror *mirror, const Subject *subject)
{
    uint8_t data[SUBJECT_DATA_BYTES];

    subject_read(subject, subject_data, data, sizeof data);
    g_assert_false(mirror_differs(mirror, (uintptr_t)subject_data, data, sizeof data));
    // What the native run changed must have a copy, which then differs from the original.
    for (size_t at = 0; at < sizeof data; at += STUB_PAGE_SIZE) {
        bool changed = memcmp(data + at, subject_data + at, STUB_PAGE_SIZE) != 0;

        g_assert_cmpint(changed, ==,
                        mirror_differs(mirror, (uintptr_t)subject_data + at, subject_data + at,
                                       STUB_PAGE_SIZE));
    }
}

void twin_assert_same_state(const void *code)
{
    g_autoptr(Subject) subject = subject_new(code);
    const SandboxRun *translated = run_translated(subject);
    const StubShared *shared = translated->sandbox->shared;

    subject_run_to(subject, shared->registers.rip - SYSCALL_BYTES);
    assert_same_registers(&shared->registers, &subject->state.regs);
    assert_same_vectors(shared->xstate, subject->state.xstate);
    assert_same_memory(translated->mirror, subject);
}

// Returns the length of the instruction. A rep stops after each element.
static unsigned step_over(Subject *subject)
{
    uint64_t start = subject->state.regs.rip;
    uint8_t bytes[INSN_MAX_BYTES];
    Insn insn;

    subject_read(subject, (void *)start, bytes, sizeof bytes);
    g_assert_true(insn_decode(bytes, sizeof bytes, 64, &insn));
    do
        subject_single_step(subject);
    while (subject->state.regs.rip == start && insn.flow == FLOW_NEXT);
    return insn.length;
}

void twin_assert_same_path(const void *code)
{
    g_autoptr(Subject) subject = subject_new(code);
    const WindowResult *window = subject_window(subject, SUBJECT_LIMITS);
    size_t last = window->trace->steps->len - 1;

    g_assert_cmpint(window->end, ==, WINDOW_SYSCALL);
    for (size_t i = 0; i < last; i++) {
        uint64_t runtime_addr = subject->state.regs.rip;

        g_assert_cmphex(subject_step_addr(subject, i), ==, runtime_addr);
        runtime_addr += step_over(subject);
        if (subject->state.regs.rip != runtime_addr)
            g_assert_true(subject_step(subject, i)->flags & STEP_TAKEN);
    }
    g_assert_cmphex(subject_step_addr(subject, last), ==, subject->state.regs.rip);
}
