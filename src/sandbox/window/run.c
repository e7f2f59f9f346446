#include "sandbox/window/run.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>

static void reset_progress(StubShared *shared, uint32_t max_steps)
{
    shared->steps = shared->log_used = 0;
    shared->step_limit = max_steps;
    shared->until_repeat = false;
    shared->stop_now = false;
}

// These return false, for "it does not go on".
static bool end_with(SandboxRun *run, WindowEnd end)
{
    run->end = end;
    return false;
}

static bool end_because(SandboxRun *run, WindowEnd end, char *reason)
{
    run->reason = reason;
    return end_with(run, end);
}

static bool end_broken(SandboxRun *run)
{
    return end_because(run, WINDOW_FAULT, g_strdup("the sandbox stopped working"));
}

static bool end_untranslatable(SandboxRun *run, uint64_t runtime_addr)
{
    uint8_t bytes[INSN_MAX_BYTES];
    size_t size = mirror_read_code(run->mirror, runtime_addr, bytes, sizeof bytes);
    InsnText text = insn_format(bytes, size, 64, runtime_addr, SYNTAX_INTEL);
    char *reason =
        insn_length(bytes, size, 64)
            ? g_strdup_printf("cannot translate `%s` at %#" PRIx64, text.text, runtime_addr)
            : g_strdup_printf("cannot decode the instruction at %#" PRIx64, runtime_addr);

    return end_because(run, WINDOW_UNTRANSLATABLE, reason);
}

static bool serve_miss(SandboxRun *run)
{
    uint64_t runtime_addr = run->sandbox->shared->registers.rip;

    switch (code_cache_provide(run->cache, runtime_addr)) {
    case CODE_READY:
        sandbox_send(run->sandbox, (StubRequest){ .kind = STUB_RUN });
        return true;
    case CODE_NOT_EXECUTABLE:
        return end_because(run, WINDOW_FAULT,
                           g_strdup_printf("no readable code at %#" PRIx64, runtime_addr));
    case CODE_UNTRANSLATABLE:
        return end_untranslatable(run, runtime_addr);
    default:
        return end_with(run, WINDOW_BUDGET);
    }
}

static bool end_in_fault(SandboxRun *run, const StubReply *reply, const char *what)
{
    // A trap, unlike a fault, reports the address after its instruction.
    uint64_t code_addr = reply->code_addr - (reply->number == SIGTRAP);
    uint64_t origin = code_cache_origin(run->cache, run->sandbox->shared->registers.rip, code_addr);

    return end_because(run, WINDOW_FAULT,
                       g_strdup_printf("the instruction at %#" PRIx64 " %s", origin, what));
}

static bool is_page_fault(const StubReply *reply)
{
    return reply->kind == STUB_SIGNAL && reply->number == SIGSEGV && reply->code != SI_KERNEL;
}

static bool end_out_of_budget(SandboxRun *run, const StubReply *reply)
{
    run->cut_short = is_page_fault(reply);
    return end_with(run, WINDOW_BUDGET);
}

static bool serve_page_fault(SandboxRun *run, const StubReply *reply)
{
    static const char *const problems[] = {
        [MIRROR_UNMAPPED] = "is not mapped",
        [MIRROR_FORBIDDEN] = "is protected",
        [MIRROR_UNREADABLE] = "cannot be read from outside the program",
    };
    StubRequest request;
    MirrorResult result = mirror_copy(run->mirror, reply->fault_addr, &request);

    if (result == MIRROR_COPIED) {
        sandbox_send(run->sandbox, request);
        return true;
    }
    run->too_late = result == MIRROR_TOO_LATE;
    if (result == MIRROR_FULL || run->too_late)
        return end_out_of_budget(run, reply);
    g_autofree char *what =
        g_strdup_printf("touched 0x%" PRIx64 ", which %s", reply->fault_addr, problems[result]);

    return end_in_fault(run, reply, what);
}

static bool serve_signal(SandboxRun *run, const StubReply *reply)
{
    if (is_page_fault(reply))
        return serve_page_fault(run, reply);
    const char *name = sigabbrev_np((int)reply->number);
    g_autofree char *what = g_strconcat("raised SIG", name, NULL);

    return name ? end_in_fault(run, reply, what) : end_broken(run);
}

// Returns true if the sandbox runs on.
static bool serve(SandboxRun *run, const StubReply *reply, bool in_time)
{
    switch (reply->kind) {
    case STUB_SIGNAL:
        return in_time ? serve_signal(run, reply) : end_out_of_budget(run, reply);
    case STUB_MISS:
        return in_time ? serve_miss(run) : end_with(run, WINDOW_BUDGET);
    case STUB_STOPPED:
        return end_with(run, WINDOW_BUDGET);
    case STUB_LIMIT:
        return end_with(run, WINDOW_FULL);
    case STUB_SYSCALL:
        return end_with(run, WINDOW_SYSCALL);
    case STUB_PAUSE_LOOP:
        return end_with(run, WINDOW_SPIN);
    default:
        return end_broken(run);
    }
}

static void serve_until(SandboxRun *run, uint64_t deadline_ns, bool goes_on)
{
    SandboxAnswer answer = SANDBOX_BUSY;
    StubReply reply;

    while ((!goes_on || clock_now_ns() < deadline_ns) &&
           (answer = sandbox_receive(run->sandbox, deadline_ns, &reply)) == SANDBOX_REPLIED &&
           serve(run, &reply, goes_on || clock_now_ns() < deadline_ns))
        answer = SANDBOX_BUSY;
    if (answer == SANDBOX_GONE)
        end_broken(run);
    run->busy = answer == SANDBOX_BUSY;
    run->sandbox->shared->stop_now = run->busy && !goes_on;
}

// The two processes take turns thousands of times, and waking another CPU for each turn costs
// more than the turn itself. Returns false if nothing changed.
static bool share_one_cpu(pid_t sandbox_pid, cpu_set_t *before)
{
    int cpu = sched_getcpu();
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    return sched_getaffinity(0, sizeof *before, before) == 0 &&
           sched_setaffinity(sandbox_pid, sizeof one, &one) == 0 &&
           sched_setaffinity(0, sizeof one, &one) == 0;
}

void sandbox_run_run(SandboxRun *run, const ThreadState *state, uint32_t max_steps,
                     uint64_t deadline_ns, bool goes_on)
{
    cpu_set_t before;
    bool pinned = share_one_cpu(run->sandbox->pid, &before);

    run->too_late = false;
    sandbox_load_state(run->sandbox, state);
    reset_progress(run->sandbox->shared, max_steps);
    sandbox_send(run->sandbox, (StubRequest){ .kind = STUB_RUN });
    serve_until(run, deadline_ns, goes_on);
    if (pinned)
        sched_setaffinity(0, sizeof before, &before);
}

void sandbox_run_go_on(SandboxRun *run, uint64_t deadline_ns)
{
    cpu_set_t before;
    bool pinned = run->busy && share_one_cpu(run->sandbox->pid, &before);

    mirror_note_resumed(run->mirror);
    if (run->busy)
        serve_until(run, deadline_ns, false);
    if (pinned)
        sched_setaffinity(0, sizeof before, &before);
}

void sandbox_run_settle(SandboxRun *run)
{
    StubReply reply;

    if (!run->busy)
        return;
    run->busy = false;
    if (sandbox_await(run->sandbox, &reply))
        serve(run, &reply, false);
    else
        end_broken(run);
    run->sandbox->shared->stop_now = false;
}
