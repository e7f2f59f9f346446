#include "sandbox/window/window.h"

#include "base/error.h"
#include "sandbox/window/log_reader.h"
#include "sandbox/window/run.h"
#include "sandbox/window/spin.h"

#include <inttypes.h>

struct WindowRunner {
    SandboxRun run; // its sandbox, mirror and cache come and go together
    uint64_t fs_base, gs_base;
    uint32_t max_steps;
    Maps *maps;
    uint64_t after_pause_ns; // that the window may run on for
};

WindowRunner *window_runner_new(void)
{
    return g_new0(WindowRunner, 1);
}

static void drop_sandbox(SandboxRun *run)
{
    g_clear_pointer(&run->cache, code_cache_free);
    g_clear_pointer(&run->mirror, mirror_free);
    g_clear_pointer(&run->sandbox, sandbox_free);
}

void window_runner_free(WindowRunner *runner)
{
    drop_sandbox(&runner->run);
    maps_free(runner->maps);
    g_free(runner->run.reason);
    g_free(runner);
}

// Another user gets new memory too, so that it sees nothing of the last one's.
static bool provide_sandbox(SandboxRun *run, pid_t tid, const Maps *maps, GError **error)
{
    Placement wanted;

    if (!placement_choose(tid, maps, &wanted, error))
        return false;
    if (run->sandbox && placement_suits(&run->sandbox->placement, &wanted, maps) &&
        sandbox_is_idle(run->sandbox))
        return true;
    drop_sandbox(run);
    if (!(run->sandbox = sandbox_start(&wanted, error)))
        return false;
    run->mirror = mirror_new(run->sandbox->pool);
    run->cache = code_cache_new(run->sandbox, run->mirror);
    return true;
}

static bool read_maps(WindowRunner *runner, pid_t tid, GError **error)
{
    maps_free(runner->maps);
    runner->maps = maps_read(tid, MAPS_PLAIN, error);
    return runner->maps && provide_sandbox(&runner->run, tid, runner->maps, error);
}

bool window_prepare(WindowRunner *runner, pid_t tid, GError **error)
{
    if (!read_maps(runner, tid, error))
        return false;
    mirror_warm_up(runner->run.mirror);
    // Freeing the last window's maps takes time too.
    mirror_begin(runner->run.mirror, tid, maps_ref(runner->maps), 0);
    return true;
}

static bool is_prepared(const WindowRunner *runner, pid_t tid, GError **error)
{
    const Sandbox *sandbox = runner->run.sandbox;

    return (runner->maps && sandbox && placement_has_user_of(&sandbox->placement, tid)) ||
           error_set(error, ERROR_FAILED, "thread %d has ended or changed its user", tid);
}

bool window_run(WindowRunner *runner, const ThreadState *state, const WindowLimits *limits,
                GError **error)
{
    uint64_t pause_ns = MIN(limits->pause_ns ?: limits->time_ns, limits->time_ns);
    uint64_t deadline_ns = clock_now_ns() + pause_ns;
    SandboxRun *run = &runner->run;

    if (limits->pause_ns ? !is_prepared(runner, state->tid, error)
                         : !read_maps(runner, state->tid, error))
        return false;
    runner->fs_base = state->regs.fs_base;
    runner->gs_base = state->regs.gs_base;
    runner->max_steps = MIN(limits->steps, TRACE_MAX_STEPS);
    runner->after_pause_ns = limits->time_ns - pause_ns;
    mirror_begin(run->mirror, state->tid, maps_ref(runner->maps), limits->bytes);
    if (limits->pause_ns)
        mirror_save_hot_pages(run->mirror);
    sandbox_run_run(run, state, runner->max_steps, deadline_ns, runner->after_pause_ns);
    return true;
}

Maps *window_maps(const WindowRunner *runner)
{
    return maps_ref(runner->maps);
}

// For a window of which no step can be trusted.
static void void_result(WindowResult *result, WindowEnd end, char *reason)
{
    window_result_clear(result);
    *result = (WindowResult){ .trace = trace_new(), .end = end, .syscall = -1, .reason = reason };
}

static void read_trace(WindowRunner *runner, WindowSiteFunc *site_of, void *context,
                       WindowResult *result)
{
    const SandboxRun *run = &runner->run;
    const LoggedBlock *overwritten = code_cache_overwritten(run->cache);
    LogSource source = {
        .cache = run->cache,
        .shared = run->sandbox->shared,
        .fs_base = runner->fs_base,
        .gs_base = runner->gs_base,
        .max_steps = runner->max_steps,
        .site_of = site_of,
        .context = context,
        .cut_short = run->cut_short,
    };

    if (overwritten)
        void_result(result, WINDOW_UNTRANSLATABLE,
                    g_strdup_printf("the program rewrote its code at %#" PRIx64,
                                    overwritten->runtime_addr));
    else if (!log_reader_read(&source, result->trace))
        void_result(result, WINDOW_FAULT, g_strdup("the sandbox's log is damaged"));
}

static void refine_end(WindowRunner *runner, WindowResult *result)
{
    const SandboxRun *run = &runner->run;
    const StubShared *shared = run->sandbox->shared;
    bool ran_to_end = result->end == WINDOW_FULL || result->end == WINDOW_SYSCALL;

    if (ran_to_end && result->trace->steps->len < MIN(shared->steps, runner->max_steps))
        result->end = WINDOW_BUDGET; // a Trace cannot hold so many accesses
    else if (result->end == WINDOW_SYSCALL)
        result->syscall = (int32_t)shared->registers.rax;
    else if (result->end == WINDOW_FULL && spin_detect(run->sandbox, run->mirror))
        result->end = WINDOW_SPIN;
}

void window_finish(WindowRunner *runner, WindowSiteFunc *site_of, void *context,
                   WindowResult *result)
{
    SandboxRun *run = &runner->run;
    uint64_t start_ns = clock_now_ns();

    if (runner->after_pause_ns)
        sandbox_run_go_on(run, start_ns + runner->after_pause_ns);
    sandbox_run_settle(run);
    *result = (WindowResult){
        .trace = trace_new(),
        .end = run->end,
        .syscall = -1,
        .reason = g_steal_pointer(&run->reason),
        .copied_bytes = mirror_copied_bytes(run->mirror),
        .after_pause_ns = runner->after_pause_ns ? clock_now_ns() - start_ns : 0,
        .cut_by_pause = run->too_late,
    };
    read_trace(runner, site_of, context, result);
    refine_end(runner, result);

    run->cut_short = false;
    sandbox_send(run->sandbox, (StubRequest){ .kind = STUB_CLEAR });
    code_cache_next_window(run->cache);
}

void window_result_clear(WindowResult *result)
{
    g_clear_pointer(&result->trace, trace_free);
    g_clear_pointer(&result->reason, g_free);
}
