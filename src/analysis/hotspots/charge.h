// Decides which hotspot answers for one portion of the blame.
#pragma once

#include "report/call_path.h"
#include "report/hotspot.h"

typedef struct {
    HotspotKind kind;
    Activity activity;
    uint64_t key;    // equal for all the charges to one hotspot
    CodeLevel level; // the own code; without any, the culprit
    // For blame in library code, as in Hotspot. Otherwise their sites are NO_ID.
    CodeLevel callee, worker;
    CodeLevel caller; // the next own code further out; its site is NO_ID if there is none
} HotspotCharge;

// `activities` is by function. `path` is at its innermost level.
HotspotCharge charge_of(const Report *report, const Activity *activities, CallPath path);
// A key for the lock with this number, which charge_of() never gives.
uint64_t charge_lock_key(uint32_t number);

typedef struct {
    uint32_t first, last;
} LineRange;

// The line with those next to it that hold the same statement, as in a loop that was unrolled by
// hand. They are one hotspot, just as the copies of an instruction are one finding.
LineRange charge_equal_lines(const Profile *profile, const Frame *line);
