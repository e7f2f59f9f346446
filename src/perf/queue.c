#include "perf/queue.h"

#include "base/compare.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    uint64_t time_ns;
    uint32_t offset; // in its round's bytes
    uint16_t size;
} QueuedRecord;

// Plain arrays, because GLib's cost more for each record than all else here.
typedef struct {
    QueuedRecord *entries;
    uint8_t *bytes;
    size_t count, entry_capacity;
    size_t size, byte_capacity;
    size_t released; // of the entries, once they are sorted
    bool unsorted;
} Round;

struct PerfQueue {
    PerfRelease *release;
    void *context;
    Round previous, current;
};

PerfQueue *perf_queue_new(PerfRelease *release, void *context)
{
    return g_memdup2(&(PerfQueue){ .release = release, .context = context }, sizeof(PerfQueue));
}

void perf_queue_free(PerfQueue *queue)
{
    g_free(queue->previous.entries);
    g_free(queue->previous.bytes);
    g_free(queue->current.entries);
    g_free(queue->current.bytes);
    g_free(queue);
}

static void make_room(Round *round, size_t size)
{
    if (round->count == round->entry_capacity) {
        round->entry_capacity = 2 * round->count + 1;
        round->entries = g_renew(QueuedRecord, round->entries, round->entry_capacity);
    }
    if (round->size + size > round->byte_capacity) {
        round->byte_capacity = MIN(2 * (round->size + size), PERF_QUEUE_MAX_BYTES / 2);
        round->bytes = g_realloc(round->bytes, round->byte_capacity);
    }
}

void perf_queue_push(PerfQueue *queue, uint64_t time_ns, const void *record, uint16_t size)
{
    Round *round = &queue->current;

    if (round->size + size + (round->count + 1) * sizeof(QueuedRecord) > PERF_QUEUE_MAX_BYTES / 2)
        perf_queue_end_round(queue);
    make_room(round, size);
    round->unsorted |= round->count && time_ns < round->entries[round->count - 1].time_ns;
    round->entries[round->count++] = (QueuedRecord){ time_ns, (uint32_t)round->size, size };
    memcpy(round->bytes + round->size, record, size);
    round->size += size;
}

static int compare_entries(const void *a, const void *b)
{
    const QueuedRecord *one = a, *other = b;

    if (one->time_ns != other->time_ns)
        return one->time_ns < other->time_ns ? -1 : 1;
    return compare_ids(one->offset, other->offset);
}

static bool has_one_before(const Round *round, uint64_t time_ns)
{
    return round->released < round->count && round->entries[round->released].time_ns < time_ns;
}

static void release_next(PerfQueue *queue, Round *round)
{
    const QueuedRecord *entry = &round->entries[round->released++];

    queue->release(queue->context, round->bytes + entry->offset, entry->size);
}

// Releases all that is left of the previous round, merged with the current one.
void perf_queue_end_round(PerfQueue *queue)
{
    Round *previous = &queue->previous, *current = &queue->current;

    if (current->unsorted)
        qsort(current->entries, current->count, sizeof(QueuedRecord), compare_entries);
    while (previous->released < previous->count) {
        bool overtaken = has_one_before(current, previous->entries[previous->released].time_ns);

        release_next(queue, overtaken ? current : previous);
    }

    Round spent = *previous;
    *previous = *current;
    *current = (Round){ .entries = spent.entries,
                        .bytes = spent.bytes,
                        .entry_capacity = spent.entry_capacity,
                        .byte_capacity = spent.byte_capacity };
}

void perf_queue_advance(PerfQueue *queue, uint64_t time_ns)
{
    while (has_one_before(&queue->previous, time_ns))
        release_next(queue, &queue->previous);
}

void perf_queue_flush(PerfQueue *queue)
{
    perf_queue_end_round(queue);
    perf_queue_end_round(queue);
}
