// Puts records in time order, in bounded memory.
//
// perf drains its ring buffers in rounds, and no record is earlier than those that came two rounds
// before it. Records with equal times keep the order in which they came.
#pragma once

#include <stddef.h>
#include <stdint.h>

// At most this much waits: a round that reaches half of it is ended early.
#define PERF_QUEUE_MAX_BYTES (64u << 20)

typedef struct PerfQueue PerfQueue;
// Must not use the queue.
typedef void PerfRelease(void *context, const void *record, size_t size);

PerfQueue *perf_queue_new(PerfRelease *release, void *context);
void perf_queue_free(PerfQueue *queue);

// Copies the record, which is not empty.
void perf_queue_push(PerfQueue *queue, uint64_t time_ns, const void *record, uint16_t size);
void perf_queue_end_round(PerfQueue *queue);
// Releases early those records of the round just ended that are before the time.
void perf_queue_advance(PerfQueue *queue, uint64_t time_ns);
void perf_queue_flush(PerfQueue *queue);
