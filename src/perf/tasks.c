#include "perf/tasks.h"

typedef struct {
    ThreadId thread;  // NO_ID until it has a sample
    const char *name; // or NULL
    bool running;
} Task;

struct PerfTasks {
    Profile *profile;
    Capture *capture;
    GHashTable *tasks;   // pid and tid to Task
    GHashTable *running; // pid to the number of its running tasks
    guint threads_seen;  // rows of the Profile that `tasks` knows of
};

PerfTasks *perf_tasks_new(Profile *profile, Capture *capture)
{
    PerfTasks *tasks = g_new(PerfTasks, 1);

    *tasks = (PerfTasks){
        .profile = profile,
        .capture = capture,
        .tasks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .running = g_hash_table_new(NULL, NULL),
    };
    return tasks;
}

void perf_tasks_free(PerfTasks *tasks)
{
    g_hash_table_unref(tasks->tasks);
    g_hash_table_unref(tasks->running);
    g_free(tasks);
}

// A process outlives its first thread, so it ends only with the last one that we know of.
static void set_running(PerfTasks *tasks, int32_t pid, Task *task, bool running)
{
    gpointer key = GINT_TO_POINTER(pid);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(tasks->running, key));

    if (task->running == running)
        return;
    task->running = running;
    count += running ? 1 : -1;
    g_hash_table_insert(tasks->running, key, GINT_TO_POINTER(count));
    if (count == 0)
        capture_exit(tasks->capture, pid);
}

static Task *find_or_add(PerfTasks *tasks, PerfTask id)
{
    gpointer key = GSIZE_TO_POINTER((uint64_t)(uint32_t)id.pid << 32 | (uint32_t)id.tid);
    Task *task = g_hash_table_lookup(tasks->tasks, key);

    if (!task) {
        task = g_memdup2(&(Task){ .thread = NO_ID }, sizeof(Task));
        g_hash_table_insert(tasks->tasks, key, task);
        set_running(tasks, id.pid, task, true);
    }
    return task;
}

static void set_name(PerfTasks *tasks, Task *task, const char *name)
{
    task->name = name;
    if (name && task->thread != NO_ID)
        profile_thread(tasks->profile, task->thread)->name = name;
}

void perf_tasks_rename(PerfTasks *tasks, PerfTask id, const char *name)
{
    set_name(tasks, find_or_add(tasks, id), profile_intern(tasks->profile, name));
}

static bool apply_comm(PerfTasks *tasks, PerfRecord record)
{
    PerfTask id = perf_task_take(&record.body);
    const char *name = cursor_string(&record.body);

    if (record.body.overrun)
        return false;

    Task *task = find_or_add(tasks, id);
    set_name(tasks, task, profile_intern(tasks->profile, name));
    if (record.misc & PERF_RECORD_MISC_COMM_EXEC) {
        set_running(tasks, id.pid, task, true);
        capture_exec(tasks->capture, id.pid);
    }
    return true;
}

static void start_task(PerfTasks *tasks, PerfTask id, PerfTask parent, bool already_ran)
{
    Task *task = find_or_add(tasks, id);

    set_running(tasks, id.pid, task, true);
    // perf makes up a fork for each task that predates the recording. It has mappings and a name
    // of its own.
    if (already_ran)
        return;
    if (!task->name)
        set_name(tasks, task, find_or_add(tasks, parent)->name);
    if (id.pid != parent.pid)
        capture_fork(tasks->capture, parent.pid, id.pid);
}

static bool apply_fork_or_exit(PerfTasks *tasks, PerfRecord record)
{
    PerfTask id, parent;

    id.pid = (int32_t)cursor_u32(&record.body);
    parent.pid = (int32_t)cursor_u32(&record.body);
    id.tid = (int32_t)cursor_u32(&record.body);
    parent.tid = (int32_t)cursor_u32(&record.body);
    if (record.body.overrun)
        return false;
    if (record.type == PERF_RECORD_FORK)
        start_task(tasks, id, parent, record.misc & PERF_RECORD_MISC_FORK_EXEC);
    else
        set_running(tasks, id.pid, find_or_add(tasks, id), false);
    return true;
}

bool perf_tasks_apply(PerfTasks *tasks, PerfRecord record)
{
    return record.type == PERF_RECORD_COMM ? apply_comm(tasks, record)
                                           : apply_fork_or_exit(tasks, record);
}

static void adopt_new_threads(PerfTasks *tasks)
{
    for (; tasks->threads_seen < tasks->profile->threads->len; tasks->threads_seen++) {
        const Thread *thread = profile_thread(tasks->profile, tasks->threads_seen);
        Task *task = find_or_add(tasks, (PerfTask){ thread->pid, thread->tid });

        task->thread = tasks->threads_seen;
        set_name(tasks, task, task->name);
    }
}

ThreadId perf_tasks_thread(PerfTasks *tasks, PerfTask id)
{
    Task *task = find_or_add(tasks, id);

    adopt_new_threads(tasks);
    if (task->thread == NO_ID)
        task->thread = profile_add_thread(tasks->profile, (Thread){ id.pid, id.tid, task->name });
    return task->thread;
}
