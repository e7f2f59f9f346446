#include "target/ptrace/debuggers.h"

#include "base/clock.h"
#include "binary/names.h"

#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define WITHOUT_PTRACE "Use --sampler perf --no-trace, which needs no ptrace."
#define LONGEST_HOLD_NS NS_PER_S // a thread in an uninterruptible wait cannot be let go
#define LEAK_CHECK_NS NS_PER_S   // a process that lives on for longer was not just exiting
#define NOTABLE_CALLS 10000      // following these takes a tenth of a second or more

// Following every call would slow a server badly, and many that import ptrace() use it only when
// they crash. So in an attachment, only a sanitizer counts.
static bool executable_traces(Tracer *tracer, pid_t tid)
{
    static const char *const sanitizers[] = { "__asan_init", "__lsan_init", NULL };
    static const char *const all[] = { "__asan_init",    "__lsan_init",     "ptrace",
                                       "syscall.ptrace", "syscall.ptrace1", NULL };
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", tid);
    struct stat file;
    gpointer traces;

    if (stat(path, &file))
        return false;

    g_autofree char *key = g_strdup_printf("%lx %lx %lx %lx", file.st_dev, file.st_ino,
                                           file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    if (!g_hash_table_lookup_extended(tracer->executables, key, NULL, &traces)) {
        traces =
            GINT_TO_POINTER(elf_has_any_symbol(path, tracer->options.launched ? all : sanitizers));
        g_hash_table_insert(tracer->executables, g_steal_pointer(&key), traces);
    }
    return traces;
}

// That is how an interpreter runs a sanitized extension.
static bool preloads_sanitizer(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", tid);
    g_autofree char *text = NULL;
    gsize size = 0;

    g_file_get_contents(path, &text, &size, NULL);
    for (gsize at = 0; at < size; at += strlen(text + at) + 1)
        if (g_str_has_prefix(text + at, "LD_PRELOAD="))
            return strstr(text + at, "asan") || strstr(text + at, "lsan");
    return false;
}

bool debuggers_includes(Tracer *tracer, pid_t tid)
{
    return executable_traces(tracer, tid) || preloads_sanitizer(tid);
}

static int hold(Tracer *tracer, Tracee *tracee, pid_t wanted_pid)
{
    tracee->wanted_pid = wanted_pid;
    tracer->holding = true;
    return HOLD;
}

// unskid is the program's parent, so it is the tracer that the program itself would be asking for.
static int on_ptrace(Tracer *tracer, Tracee *tracee)
{
    uint64_t request = tracee->regs.rdi;
    const Tracee *wanted = request == PTRACE_ATTACH || request == PTRACE_SEIZE
                               ? tracer_find(tracer, (pid_t)tracee->regs.rsi)
                               : NULL;

    if (request == PTRACE_TRACEME && tracee->launched && tracee->tid == tracer->options.pid) {
        tracer_warn(tracer, tracee->tid,
                    " asked to be traced with ptrace, which failed because unskid traces "
                    "it. " WITHOUT_PTRACE);
        return GO_ON;
    }
    if (request != PTRACE_TRACEME && (!wanted || wanted->pid == tracee->pid))
        return GO_ON;
    tracer_warn(tracer, tracee->tid,
                " traces another process with ptrace, so unskid let that one go: it has no trace "
                "windows, and only perf can sample it. " WITHOUT_PTRACE);
    return wanted ? hold(tracer, tracee, wanted->pid) : LET_GO;
}

// LeakSanitizer and crash reporters start an untraced helper, which attaches to its parent.
int debuggers_on_call(Tracer *tracer, Tracee *tracee)
{
    if (tracee->may_trace && ++tracer->debugger_calls == NOTABLE_CALLS)
        tracer_warn(tracer, tracee->tid,
                    " may use ptrace itself, as debuggers and LeakSanitizer do, so unskid stopped "
                    "it at every system call. That overstates their time. " WITHOUT_PTRACE);
    if (tracee->regs.orig_rax == SYS_clone && tracee->regs.rdi & CLONE_UNTRACED)
        return hold(tracer, tracee, tracee->pid);
    return tracee->regs.orig_rax == SYS_ptrace ? on_ptrace(tracer, tracee) : GO_ON;
}

// Asks the wanted process's threads to stop, for the last time. False while any has yet to.
static bool clear_out(Tracer *tracer, const Tracee *held)
{
    g_autoptr(GList) all = g_hash_table_get_values(tracer->tracees);
    bool cleared = true;
    TaskUsage usage;

    for (const GList *each = all; each; each = each->next) {
        Tracee *tracee = each->data;

        if (tracee->pid != held->wanted_pid || tracee == held || !task_usage(tracee->tid, &usage) ||
            usage.state == 'Z')
            continue;
        tracee->leaving = true;
        if (!tracee->interrupted)
            tracee->interrupted = ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL) == 0;
        cleared = false;
    }
    return cleared;
}

static void release(Tracer *tracer, Tracee *held)
{
    bool wants_own = held->wanted_pid == held->pid;

    held->wanted_pid = 0;
    if (wants_own) {
        tracer->leak_checked_pid = held->pid;
        tracer->leak_checked_ns = clock_now_ns();
    }
    tracer_go_on(tracer, held, wants_own ? LET_GO : GO_ON);
}

static void warn_if_alive(Tracer *tracer)
{
    TaskUsage usage;

    if (task_usage(tracer->leak_checked_pid, &usage) && usage.state != 'Z')
        tracer_warn(tracer, tracer->leak_checked_pid,
                    " stopped its own threads with ptrace, as a leak check does, so unskid let it "
                    "go. From then on it has no trace windows, and only perf can sample it.");
    tracer->leak_checked_pid = 0;
}

bool debuggers_make_way(Tracer *tracer)
{
    g_autoptr(GList) all = tracer->holding ? g_hash_table_get_values(tracer->tracees) : NULL;

    if (tracer->leak_checked_pid && clock_now_ns() - tracer->leak_checked_ns > LEAK_CHECK_NS)
        warn_if_alive(tracer);
    tracer->holding = false;
    for (const GList *each = all; each; each = each->next) {
        Tracee *held = each->data;

        if (!held->wanted_pid)
            continue;
        if (clear_out(tracer, held) || clock_now_ns() - held->call_start_ns > LONGEST_HOLD_NS)
            release(tracer, held);
        else
            tracer->holding = true;
    }
    return tracer->holding;
}
