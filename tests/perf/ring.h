// Feeds made-up ring-buffer contents to a Profile, and describes what became of them.
#pragma once

#include "perf/feed.h"

#define RING_PID 100
#define RING_TASK(pid, tid) ((uint64_t)(tid) << 32 | (pid))
#define RING_KERNEL_ADDR UINT64_C(0xffffffff81000000)

typedef struct {
    Profile *profile;
    Capture *capture;
    PerfFeed *feed;
} Ring;

// Adds one event, whose samples start with its id, the address, the task, the time and the period.
// RING_PID maps a missing file "/app" at 0x1000, where ELF and runtime addresses are equal.
Ring ring_start(struct perf_event_attr attr);
void ring_clear(Ring *ring);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ring, ring_clear)

// Events have the ids 1, 2 and so on.
void ring_add_event(Ring *ring, struct perf_event_attr attr);

void ring_push_words(Ring *ring, uint32_t type, uint16_t misc, const uint64_t *words, size_t size);
#define RING_PUSH(ring, type, misc, ...)                           \
    ring_push_words(ring, type, misc, (uint64_t[]){ __VA_ARGS__ }, \
                    sizeof((uint64_t[]){ __VA_ARGS__ }))
// A sample of the first event in RING_PID at time 10, with a period of 1 and these further fields.
#define RING_SAMPLE(ring, misc, ip, ...)                                                   \
    RING_PUSH(ring, PERF_RECORD_SAMPLE, misc, 1, ip, RING_TASK(RING_PID, RING_PID), 10, 1, \
              __VA_ARGS__)
// A record other than a sample, with its trailer.
#define RING_NOTE(ring, type, misc, time, ...) RING_PUSH(ring, type, misc, __VA_ARGS__, 0, time, 1)

// Up to seven characters, as one word of a record.
uint64_t ring_text(const char *text);
void ring_map(Ring *ring, int32_t pid, const char *path, uint64_t time_ns);

// Finishes the feed, and gives a line for each tally: "cycles /app 1010 exact x2 < 1100 < 1200".
const char *ring_tallies(Ring *ring);
bool ring_warned_of(const Ring *ring, const char *text);
