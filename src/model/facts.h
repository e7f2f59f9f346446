// What the model learned about each instruction that ran: the evidence behind a finding.
#pragma once

#include "model/cause.h"
#include "profile/trace.h"

#include <glib.h>
#include <stdbool.h>

typedef enum { LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_MEMORY, LEVEL_COUNT } Level;

// Finds the value that wins a majority of the votes, if one does, in constant space.
typedef struct {
    int64_t value;
    double lead; // 0 until the first vote
} Vote;

static inline void vote_cast(Vote *vote, int64_t value, double weight)
{
    if (vote->value == value) {
        vote->lead += weight;
    } else if (vote->lead > weight) {
        vote->lead -= weight;
    } else {
        *vote = (Vote){ value, MAX(weight - vote->lead, MIN(weight, 1)) };
    }
}

// For a vote among sites: the winner, or NO_ID.
static inline SiteId vote_site(const Vote *vote)
{
    return vote->lead > 0 ? (SiteId)vote->value : NO_ID;
}

// The cycles, while the samples would land on one site, for which the critical path was in an edge
// of `culprit`. An edge's cycles are multiplied by its window's weight.
typedef struct {
    SiteId culprit;
    Cause cause;
    double cycles;
} Charge;

typedef struct {
    SiteId site;
    uint32_t count;
} Neighbour;

typedef struct {
    // As a place where samples land.
    GArray *charges; // Charge
    double landing_cycles;

    // As a culprit.
    Vote producer; // the instruction that it waited for on the critical path
    Vote feeder;   // the load that it waited for when mispredicted
    double cause_cycles[CAUSE_COUNT];

    // The fields above come from timing. Another thread fills in the rest meanwhile, so they keep
    // to their own pairs of cache lines.
    _Alignas(128) uint64_t executions;
    GArray *predecessors; // Neighbour: what ran just before it, commonest first
    Vote next;            // the site executed after it
    uint64_t taken, mispredicts, denormals;

    // Its accesses.
    uint64_t accesses, bytes;
    uint64_t served[LEVEL_COUNT];
    uint64_t prefetched, tlb_misses, line_splits, page_splits, overlaps, shared;
    uint64_t after_prefetch; // to a line that a prefetch instruction missed shortly before
    uint64_t forwarded, blocked;
    Vote store;  // the store that its load overlapped
    Vote stride; // in bytes
    uint64_t strided;
    uint64_t lowest_addr, highest_addr, last_addr;
    int64_t last_stride;
    uint8_t equal_strides;
    // One address that it touched; one that missed or was shared, if any did.
    SpaceId example_space;
    ThreadId example_thread;
    uint64_t example_addr;
} SiteFacts;

typedef struct {
    SiteFacts **by_site; // NULL for a site that did not run
    uint32_t site_count;
    Neighbour *arrivals; // by site: scratch for facts_count_steps()
} Facts;

Facts *facts_new(uint32_t site_count);
void facts_free(Facts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Facts, facts_free)

SiteFacts *facts_create(Facts *facts, SiteId site);

static inline SiteFacts *facts_of(Facts *facts, SiteId site)
{
    return facts->by_site[site] ? facts->by_site[site] : facts_create(facts, site);
}

void facts_charge(SiteFacts *landing, Charge charge);
// Adds executions, predecessors and successors.
void facts_count_steps(Facts *facts, const Step *steps, uint32_t step_count);
// Whether its addresses move by one fixed step, `stride.value`.
bool facts_have_stride(const SiteFacts *site);
// The cause with the most cycles; CAUSE_UNKNOWN if the site was never on the critical path.
Cause facts_main_cause(const SiteFacts *site);
