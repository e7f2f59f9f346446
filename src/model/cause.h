// Why an instruction costs time.
#pragma once

#include <stdbool.h>

typedef enum {
    CAUSE_UNKNOWN,
    CAUSE_CACHE_MISS,
    CAUSE_TLB_MISS,
    CAUSE_BRANCH_MISS,
    CAUSE_LATENCY,
    CAUSE_THROUGHPUT,
    CAUSE_DIVIDE,
    CAUSE_ATOMIC,
    CAUSE_CONTENTION,
    CAUSE_STORE_FORWARD,
    CAUSE_SPLIT_ACCESS,
    CAUSE_DENORMAL,
    CAUSE_MICROCODE,
    CAUSE_PAGE_FAULT,
    CAUSE_SYSCALL,
    CAUSE_FRONTEND,
    CAUSE_COUNT,
} Cause;

const char *cause_id(Cause cause);    // "cache-miss": it appears in JSON and never changes
const char *cause_title(Cause cause); // "cache miss"

// Ordinary instructions, at costs that differ little from one core to another.
static inline bool cause_is_cheap_work(Cause cause)
{
    return cause == CAUSE_LATENCY || cause == CAUSE_THROUGHPUT;
}

// The cost depends on which memory the instruction accesses.
static inline bool cause_is_about_data(Cause cause)
{
    return cause == CAUSE_CACHE_MISS || cause == CAUSE_TLB_MISS || cause == CAUSE_CONTENTION ||
           cause == CAUSE_SPLIT_ACCESS || cause == CAUSE_PAGE_FAULT;
}

static inline bool cause_is_miss(Cause cause)
{
    return cause == CAUSE_CACHE_MISS || cause == CAUSE_TLB_MISS;
}

// The cause with the largest amount; CAUSE_UNKNOWN if all are 0.
Cause cause_largest(const double amounts[CAUSE_COUNT]);
