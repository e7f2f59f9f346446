#include "record/observer.h"

#include "arch/insn.h"
#include "base/clock.h"
#include "target/task.h"

#include <stdio.h>
#include <sys/mman.h>

// Without perf's records, nothing says when a thread is renamed or a library replaced.
#define REFRESH_NS (200 * NS_PER_MS)
// Of /proc/PID/maps, which the kernel writes at about this many bytes in a quarter of a
// millisecond.
#define QUICK_MAPS_BYTES (32 << 10)
#define SLOW_MAPS_REFRESH_NS (2 * NS_PER_S)

typedef struct {
    uint64_t span_ns; // CPU time since its last window
    uint64_t named_ns;
} ThreadBook;

typedef struct {
    uint64_t refresh_ns;
    size_t count;
    struct {
        uint64_t start, end;
    } ranges[];
} CodeRanges;

typedef struct {
    ObserverSetup setup;
    GHashTable *threads; // tid to ThreadBook
    GHashTable *code;    // pid to CodeRanges
} Observer;

static ThreadBook *book_of(Observer *observer, pid_t tid)
{
    ThreadBook *book = g_hash_table_lookup(observer->threads, GINT_TO_POINTER(tid));

    if (!book)
        g_hash_table_insert(observer->threads, GINT_TO_POINTER(tid), book = g_new0(ThreadBook, 1));
    return book;
}

static bool holds(const CodeRanges *code, uint64_t runtime_addr)
{
    for (size_t i = 0; i < code->count; i++)
        if (code->ranges[i].start <= runtime_addr && runtime_addr < code->ranges[i].end)
            return true;
    return false;
}

// NULL if there are too many to read within a limited pause.
static Maps *read_few_maps(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
    g_autofree char *text = g_malloc0(QUICK_MAPS_BYTES + 1);
    FILE *file = fopen(path, "re");
    bool whole = file && fread(text, 1, QUICK_MAPS_BYTES, file) < QUICK_MAPS_BYTES;

    if (file)
        fclose(file);
    return whole ? maps_parse(g_steal_pointer(&text)) : NULL;
}

// Without maps, any address may be code.
static CodeRanges *code_ranges_of(const Maps *maps, uint64_t now_ns)
{
    CodeRanges *code = g_malloc0(sizeof *code + (maps ? maps->count : 1) * sizeof *code->ranges);

    code->refresh_ns = now_ns + (maps ? REFRESH_NS : SLOW_MAPS_REFRESH_NS);
    if (!maps)
        code->ranges[code->count++].end = UINT64_MAX;
    for (size_t i = 0; maps && i < maps->count; i++) {
        code->ranges[code->count].start = maps->entries[i].start;
        code->ranges[code->count].end = maps->entries[i].end;
        code->count += (maps->entries[i].prot & PROT_EXEC) != 0;
    }
    return code;
}

// The process may be gone by the time that the collector gets to its sample.
static void post_maps(Observer *observer, const ThreadStop *thread_stop, uint64_t now_ns)
{
    CodeRanges *code = g_hash_table_lookup(observer->code, GINT_TO_POINTER(thread_stop->pid));

    if (code && now_ns < code->refresh_ns && holds(code, thread_stop->regs->rip))
        return;

    Maps *maps = observer->setup.plan->max_pause_ns ? read_few_maps(thread_stop->tid)
                                                    : maps_read(thread_stop->tid, MAPS_PLAIN, NULL);
    g_hash_table_insert(observer->code, GINT_TO_POINTER(thread_stop->pid),
                        code_ranges_of(maps, now_ns));
    notes_post(observer->setup.notes, (Note){ NOTE_MAPS, thread_stop->pid, .maps = maps });
}

static void post_name(Observer *observer, const ThreadStop *thread_stop, uint64_t now_ns)
{
    ThreadBook *book = book_of(observer, thread_stop->tid);
    TaskUsage usage;

    if (now_ns - book->named_ns < REFRESH_NS || !task_usage(thread_stop->tid, &usage))
        return;
    book->named_ns = now_ns;
    notes_post(observer->setup.notes, (Note){ NOTE_NAME, thread_stop->pid, thread_stop->tid,
                                              .text = g_strdup(usage.name) });
}

static void post_sample(Observer *observer, const ThreadStop *thread_stop, uint64_t now_ns)
{
    Note note = { NOTE_SAMPLE, thread_stop->pid, thread_stop->tid,
                  .sample = { thread_stop->regs->rip, thread_stop->cpu_ns, thread_stop->kind } };

    if (!observer->setup.plan->perf) {
        post_maps(observer, thread_stop, now_ns);
        post_name(observer, thread_stop, now_ns);
    }
    if (thread_stop->kind == SAMPLE_SYSCALL)
        note.sample.runtime_addr -= SYSCALL_BYTES;
    if (observer->setup.plan->stack_bytes)
        note.stack_copy = stack_copy_take(thread_stop, observer->setup.plan->stack_bytes);
    notes_post(observer->setup.notes, note);
}

static bool is_window_due(const Observer *observer, const ThreadStop *thread_stop)
{
    const ObserverSetup *setup = &observer->setup;
    uint64_t now_ns = clock_now_ns();

    return setup->plan->windows && now_ns >= setup->begin_ns &&
           windows_are_due(setup->windows, thread_stop, now_ns - setup->begin_ns);
}

static void on_thread_stop(void *context, const ThreadStop *thread_stop)
{
    Observer *observer = context;
    const ObserverSetup *setup = &observer->setup;
    uint64_t now_ns = clock_now_ns();
    bool is_sample = thread_stop->kind == SAMPLE_SKIDDED ? setup->plan->tracer_samples_user
                                                         : setup->plan->tracer_samples_kernel;

    if (is_sample && now_ns >= setup->begin_ns)
        post_sample(observer, thread_stop, now_ns);
    if (is_window_due(observer, thread_stop)) {
        ThreadBook *book = book_of(observer, thread_stop->tid);

        if (windows_take(setup->windows, thread_stop, book->span_ns, setup->notes))
            book->span_ns = 0;
    }
}

static void on_used_cpu(void *context, pid_t tid, uint64_t cpu_ns)
{
    Observer *observer = context;

    if (clock_now_ns() < observer->setup.begin_ns)
        return;
    book_of(observer, tid)->span_ns += cpu_ns;
    windows_add_cpu(observer->setup.windows, cpu_ns);
}

static bool on_wants_stop(void *context)
{
    return is_window_due(context, NULL);
}

static void on_news(void *context, TaskNews news)
{
    Observer *observer = context;

    g_hash_table_remove(observer->threads, GINT_TO_POINTER(news.tid));
    g_hash_table_remove(observer->code, GINT_TO_POINTER(news.tid));
    if (news.change == TASK_EXECUTED && observer->setup.plan->windows)
        windows_expect(observer->setup.windows, news.pid);
    notes_post(observer->setup.notes, (Note){ NOTE_NEWS, news.pid, news.tid, .news = news });
}

static void on_warning(void *context, const char *sentence)
{
    const Observer *observer = context;

    notes_post(observer->setup.notes, (Note){ NOTE_WARNING, .text = g_strdup(sentence) });
}

TracerObserver observer_new(ObserverSetup setup)
{
    Observer *observer = g_new(Observer, 1);

    *observer = (Observer){ setup, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free) };
    return (TracerObserver){ observer,      on_thread_stop, on_used_cpu,
                             on_wants_stop, on_news,        on_warning };
}

void observer_clear(TracerObserver *observer)
{
    Observer *own = observer->context;

    g_hash_table_unref(own->threads);
    g_hash_table_unref(own->code);
    g_free(own);
}
