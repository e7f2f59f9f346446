#include "target/task.h"

#include "base/clock.h"

#include <signal.h>
#include <unistd.h>

// /proc/TID/stat would give the totals of the whole process.
static char *read_file(pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", tid, tid, name);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? g_steal_pointer(&text) : NULL;
}

bool task_usage(pid_t tid, TaskUsage *usage)
{
    enum { STATE, MINOR_FAULTS = 7, MAJOR_FAULTS = 9, USER_TICKS = 11, KERNEL_TICKS, FIELDS };
    g_autofree char *text = read_file(tid, "stat");
    char *name = text ? strchr(text, '(') : NULL, *at = text ? strrchr(text, ')') : NULL;
    uint64_t fields[FIELDS], tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);

    if (!name || !at || strlen(at) < sizeof ") R")
        return false;
    *at = '\0';
    g_strlcpy(usage->name, name + 1, sizeof usage->name);
    usage->state = at[2];
    at += strlen(") R");
    for (size_t i = STATE + 1; i < FIELDS; i++)
        fields[i] = g_ascii_strtoull(at, &at, 10);
    usage->faults = fields[MINOR_FAULTS] + fields[MAJOR_FAULTS];
    usage->user_ns = fields[USER_TICKS] * tick_ns;
    usage->kernel_ns = fields[KERNEL_TICKS] * tick_ns;
    return true;
}

static const char *field(const char *text, const char *label, const char *if_absent)
{
    const char *at = strstr(text, label);

    return at ? at + strlen(label) : if_absent;
}

static int decimal(const char *text, const char *label, const char *if_absent)
{
    return (int)g_ascii_strtoll(field(text, label, if_absent), NULL, 10);
}

static SignalSet signal_set(const char *text, const char *label)
{
    return g_ascii_strtoull(field(text, label, "0"), NULL, 16);
}

static uint64_t count(const char *text, const char *label)
{
    return g_ascii_strtoull(field(text, label, "0"), NULL, 10);
}

bool task_io(pid_t tid, IoCounts *counts)
{
    g_autofree char *text = read_file(tid, "io");

    if (text)
        *counts = (IoCounts){ count(text, "syscr:"), count(text, "rchar:"), count(text, "syscw:"),
                              count(text, "wchar:") };
    return text;
}

// The ids are listed from the outermost namespace inwards.
static pid_t innermost_id(const char *text, pid_t tid)
{
    char *at = (char *)field(text, "\nNSpid:", "");

    while (*at == '\t')
        tid = (pid_t)g_ascii_strtoll(at, &at, 10);
    return tid;
}

bool task_status(pid_t tid, TaskStatus *status)
{
    g_autofree char *text = read_file(tid, "status");

    if (!text)
        return false;
    *status = (TaskStatus){
        .state = *field(text, "\nState:\t", "?"),
        .pid = decimal(text, "\nTgid:", "0"),
        .parent_pid = decimal(text, "\nPPid:", "0"),
        .tracer_pid = decimal(text, "\nTracerPid:", "0"),
        .own_tid = innermost_id(text, tid),
        .uid = (uid_t)decimal(text, "\nUid:", "0"),
        .threads = decimal(text, "\nThreads:", "1"),
        .blocked = signal_set(text, "\nSigBlk:"),
        .ignored = signal_set(text, "\nSigIgn:"),
        .caught = signal_set(text, "\nSigCgt:"),
        .seccomp_mode = decimal(text, "\nSeccomp:", "0"),
        .seccomp_filters = decimal(text, "\nSeccomp_filters:", "-1"),
        .sleeps = g_ascii_strtoull(field(text, "\nvoluntary_ctxt_switches:", "0"), NULL, 10),
        .store_bypass_disabled =
            strstr(field(text, "\nSpeculation_Store_Bypass:", ""), " mitigated\n") != NULL,
    };
    return true;
}

GArray *task_list(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    GArray *tids = g_array_new(false, false, sizeof(pid_t));

    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t tid = (pid_t)g_ascii_strtoll(name, NULL, 10);

        g_array_append_val(tids, tid);
    }
    return tids;
}

bool task_has_own_filter(const TaskStatus *status)
{
    TaskStatus ours;

    return status->seccomp_mode && (status->seccomp_filters < 1 || !task_status(getpid(), &ours) ||
                                    ours.seccomp_filters != status->seccomp_filters);
}

bool task_ignores(const TaskStatus *status, int number)
{
    SignalSet harmless =
        signal_bit(SIGCHLD) | signal_bit(SIGURG) | signal_bit(SIGWINCH) | signal_bit(SIGCONT);

    return (status->ignored | (harmless & ~status->caught)) & signal_bit(number);
}
