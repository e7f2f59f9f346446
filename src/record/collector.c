#include "record/collector.h"

#include "base/clock.h"
#include "perf/spec.h"
#include "target/task.h"

#define CLOCK_EVENT 0 // the tracer samples only when the first event is CPU time
#define MOST_UNWEIGHED 64
#define BUSY_NS (20 * NS_PER_MS) // a process that has run for this long is worth tracing

typedef struct {
    unsigned count;
    struct {
        Sample sample;
        uint64_t time_ns;
    } samples[MOST_UNWEIGHED];
} Unweighed;

static void note_process_time(Collector *collector, ThreadId thread, uint64_t cpu_ns)
{
    pid_t pid = thread == NO_ID ? 0 : profile_thread(collector->profile, thread)->pid;
    gpointer key = GINT_TO_POINTER(pid);

    cpu_ns += GPOINTER_TO_SIZE(g_hash_table_lookup(collector->process_ns, key));
    if (cpu_ns >= BUSY_NS && pid > 0)
        g_array_append_val(collector->busy_pids, pid);
    g_hash_table_insert(collector->process_ns, key, GSIZE_TO_POINTER(cpu_ns % BUSY_NS));
}

static bool keep_sample(void *context, Sample sample, uint64_t time_ns, uint64_t period)
{
    Collector *collector = context;

    if (time_ns < collector->begin_ns)
        return false;
    if (collector->writer)
        recording_add_sample(collector->writer, sample, time_ns - collector->start_ns, period);
    if (sample.event == CLOCK_EVENT &&
        perf_spec_is_clock(&g_array_index(collector->plan->specs, PerfSpec, CLOCK_EVENT))) {
        collector->clocked_ns += period;
        note_process_time(collector, sample.thread, period);
    }
    if (sample.kind == SAMPLE_SYSCALL && sample.thread != NO_ID)
        io_meter_note(collector->io, sample.thread);
    collector->samples++;
    return true;
}

void collector_init(Collector *collector, const Plan *plan, Profile *profile)
{
    *collector = (Collector){ .plan = plan,
                              .profile = profile,
                              .capture = capture_new_live(profile),
                              .windows = windows_new(plan->max_pause_ns),
                              .io = io_meter_new(),
                              .process_ns = g_hash_table_new(NULL, NULL),
                              .busy_pids = g_array_new(false, false, sizeof(pid_t)),
                              .unweighed = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
    collector->feed = perf_feed_new(profile, collector->capture);
    perf_feed_set_hook(collector->feed, keep_sample, collector);
}

void collector_clear(Collector *collector)
{
    if (!collector->profile)
        return;
    g_clear_pointer(&collector->writer, recording_close);
    g_hash_table_unref(collector->unweighed);
    g_hash_table_unref(collector->process_ns);
    g_array_unref(collector->busy_pids);
    io_meter_free(collector->io);
    windows_free(collector->windows);
    perf_feed_free(collector->feed);
    capture_free(collector->capture);
}

static ThreadId thread_of(const Collector *collector, pid_t pid, pid_t tid)
{
    return perf_tasks_thread(perf_feed_tasks(collector->feed), (PerfTask){ pid, tid });
}

void collector_meet(Collector *collector, pid_t pid)
{
    g_autoptr(GArray) tids = task_list(pid);
    TaskUsage usage;

    capture_read_maps(collector->capture, pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);

        if (task_usage(tid, &usage))
            perf_tasks_rename(perf_feed_tasks(collector->feed), (PerfTask){ pid, tid }, usage.name);
    }
}

static void add_sample(Collector *collector, Sample sample, uint64_t time_ns, uint64_t cpu_ns)
{
    if (keep_sample(collector, sample, time_ns, cpu_ns)) {
        capture_add_function(collector->capture, sample.site);
        profile_add_samples(collector->profile, sample, 1, (double)cpu_ns);
    }
}

static gpointer mode_key(pid_t tid, bool in_kernel)
{
    return GINT_TO_POINTER(in_kernel ? -tid : tid);
}

static void note_registers(Collector *collector, const Note *note, Sample sample)
{
    if (!note->stack_copy)
        return;
    capture_add_function(collector->capture, sample.site);
    capture_add_registers(collector->capture, sample, stack_copy_registers(note->stack_copy),
                          note->time_ns);
}

static void apply_sample(Collector *collector, const Note *note)
{
    gpointer key = mode_key(note->tid, note->sample.kind != SAMPLE_SKIDDED);
    Unweighed *waiting = g_hash_table_lookup(collector->unweighed, key);

    if (!waiting)
        g_hash_table_insert(collector->unweighed, key, waiting = g_new0(Unweighed, 1));
    if (waiting->count == MOST_UNWEIGHED)
        waiting->count--;
    waiting->samples[waiting->count].time_ns = note->time_ns;
    waiting->samples[waiting->count++].sample = (Sample){
        .event = CLOCK_EVENT,
        .thread = thread_of(collector, note->pid, note->tid),
        .site = capture_site(collector->capture, note->pid, note->sample.runtime_addr),
        .stack = stack_copy_unwind(note->stack_copy, collector->capture, note->pid),
        .kind = note->sample.kind,
    };
    note_registers(collector, note, waiting->samples[waiting->count - 1].sample);
    if (!note->sample.cpu_ns)
        return;
    for (unsigned i = 0; i < waiting->count; i++)
        add_sample(collector, waiting->samples[i].sample, waiting->samples[i].time_ns,
                   note->sample.cpu_ns / waiting->count);
    waiting->count = 0;
}

// perf's own records say the same, where there are any.
static void apply_news(Collector *collector, TaskNews news)
{
    g_hash_table_remove(collector->unweighed, mode_key(news.tid, false));
    g_hash_table_remove(collector->unweighed, mode_key(news.tid, true));
    if (collector->plan->perf || news.tid != news.pid)
        return;
    if (news.change == TASK_STARTED)
        capture_fork(collector->capture, news.parent_pid, news.pid);
    else if (news.change == TASK_EXECUTED)
        capture_exec(collector->capture, news.pid);
    else
        capture_exit(collector->capture, news.pid);
}

// Threads that must take turns on one CPU cannot contend for a cache line.
static void note_allowed_cpus(Collector *collector, pid_t tid)
{
    cpu_set_t allowed;

    if (sched_getaffinity(tid, sizeof allowed, &allowed) != 0)
        return;
    CPU_OR(&collector->allowed_cpus, &collector->allowed_cpus, &allowed);
    machine_set(&collector->profile->machine, "allowed_cpus", CPU_COUNT(&collector->allowed_cpus));
}

static void apply_window(Collector *collector, const Note *note)
{
    Window window = { .thread = thread_of(collector, note->pid, note->tid),
                      .time_ns = note->time_ns - note->window.pause_ns - collector->start_ns };

    note_allowed_cpus(collector, note->tid);
    windows_store(collector->windows, note, window, collector->capture, collector->profile);
}

void collector_apply(Collector *collector, const Note *note)
{
    perf_feed_advance(collector->feed, note->time_ns);
    if (note->kind == NOTE_NEWS)
        apply_news(collector, note->news);
    else if (note->kind == NOTE_MAPS && note->maps)
        capture_add_maps(collector->capture, note->pid, note->maps);
    else if (note->kind == NOTE_MAPS)
        capture_read_maps(collector->capture, note->pid);
    else if (note->kind == NOTE_NAME)
        perf_tasks_rename(perf_feed_tasks(collector->feed), (PerfTask){ note->pid, note->tid },
                          note->text);
    else if (note->kind == NOTE_SAMPLE)
        apply_sample(collector, note);
    else if (note->kind == NOTE_WINDOW)
        apply_window(collector, note);
    else if (note->kind == NOTE_WARNING)
        profile_warn(collector->profile, "%s", note->text);
}

void collector_add_unseen(Collector *collector, pid_t pid, uint64_t cpu_ns)
{
    Sample sample = { CLOCK_EVENT, NO_ID, capture_site(collector->capture, pid, 0), NO_ID,
                      SAMPLE_KERNEL };

    add_sample(collector, sample, clock_now_ns(), cpu_ns);
}
