// The page faults that a process and its descendants take in user mode, one by one, from perf.
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t code_addr;
    int32_t pid, tid;
    uint64_t data_addr;
} PageFault;

typedef struct FaultFeed FaultFeed;
typedef void FaultHandler(void *context, const PageFault *fault);

// Starts at the process's next exec. NULL if the host does not allow it.
FaultFeed *fault_feed_new(pid_t pid);
void fault_feed_free(FaultFeed *feed);
// Call it every few milliseconds. Returns how many faults were lost because that was too seldom.
uint64_t fault_feed_drain(FaultFeed *feed, FaultHandler *handle, void *context);
