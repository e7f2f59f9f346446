// The conclusions drawn from a Profile: who costs the time, and why. Views only format this.
//
// A share is a fraction of the weight of the chosen event's samples (in the chosen threads).
// The shares of all instructions, plus `unattributed_share`, are 1 wherever there are samples.
#pragma once

#include "model/cause.h"
#include "profile/profile.h"
#include "report/confidence.h"
#include "report/data.h"
#include "report/kernel_work.h"
#include "report/own_code.h"
#include "report/pattern.h"

typedef enum {
    EVIDENCE_INFERRED, // from samples and code
    EVIDENCE_TRACED,   // through the timing model, on a trace window
    EVIDENCE_MEASURED, // by an experiment
} Evidence;

// Samples that landed on one instruction, and the instruction that caused them.
typedef struct {
    SiteId landed, culprit;
    SampleKind kind; // of those samples
    Cause cause;
    Evidence evidence;
    double share;
} Flow;

typedef struct {
    SiteId site;
    double share;
} SiteShare;

typedef enum {
    ROLE_CHAIN_LINK,     // part of the same dependence chain
    ROLE_BLOCKING_STORE, // the store that the culprit's load waits for
    ROLE_FEEDS_BRANCH,   // a load that the mispredicted branch waits for
    ROLE_SHARES_LINE,    // another thread's access to the same cache line
    ROLE_CROWDS,         // an access whose misses make those of the culprit slower
    ROLE_NEXT_LIMIT,     // would set the pace if the culprit were fixed
    ROLE_RUNNER_UP,      // may be the culprit instead
} Role;

// Another instruction that has a part in a finding.
typedef struct {
    SiteId site;
    Role role;
} Related;

// One of two threads that use different bytes of a cache line.
typedef struct {
    ThreadId thread;
    SiteId site;
    const DataName *data; // or NULL
    uint8_t line_offset;  // of its access
    bool writes;          // there
} Sharer;

typedef struct {
    double share;
    double weight; // what the findings are ordered by: the share, unless experiments say otherwise
    Cause cause;   // the largest, where its instructions have several
    Pattern pattern;
    Sharer sharers[2]; // for PATTERN_FALSE_SHARING: the culprit, and the other thread
    Evidence evidence;
    const DataName *data; // what its main culprit accesses; NULL if nothing, or unknown
    KernelWork *kernel;   // NULL unless its cause is a system call or a page fault

    GArray *culprits;  // SiteShare: the copies of one instruction, most blamed first; never empty
    GArray *landed_on; // SiteShare: where its samples are, most first
    GArray *related;   // Related
    // SiteShare: for a culprit in a library, the program's calls that led to it, most first.
    // These shares are fractions of the finding.
    GArray *callers;
    char *explanation; // whole sentences
    char *advice;      // a whole sentence, or NULL
    Doubt doubt;
    Cause rival_cause; // for DOUBT_RIVAL

    GPtrArray *experiments;   // const Experiment *: all that were tried on it
    const Experiment *saving; // the one that saves most; NULL if none has a result
    char *verdict;  // what they show, or why nothing, in sentences; NULL if none was tried
    bool requested; // by --prove-at
    bool acquitted; // no variant saves much, so it has no advice
} Finding;

typedef struct {
    SiteId site;
    double raw_share, share;
    Cause cause;      // the largest, if share > 0
    uint32_t finding; // index, or NO_ID
} Blamed;

typedef struct {
    ObjectId object;
    uint64_t samples;
    double share; // raw
} ObjectTotal;

// What the model met in all the windows together.
typedef struct {
    uint64_t branches, mispredicts; // conditional and indirect
    uint64_t accesses, l1_misses, l2_misses;
} ModelTotals;

#define REPORT_FEW_SAMPLES 200

typedef struct {
    const char *event;  // its name; NULL for the first that has samples. Names a listing's event.
    const char *thread; // an id or a name; NULL for all
    bool precise;       // take the samples to be exact
    OwnOverrides own;
    const char *layout; // a type to find better layouts for, even if it is not costly; or NULL
} ReportOptions;

typedef struct {
    const Profile *profile; // not owned
    EventId event;          // NO_ID if there is none
    const char *event_name; // NULL if unknown; for a listing, the options' may replace its own
    EventKind event_kind;
    bool precise;       // all samples are taken to be exact
    GPtrArray *tallies; // const Tally *: those chosen
    uint64_t samples;   // their count
    double weight;      // and their weight
    uint32_t windows;   // how many were modelled
    uint64_t modelled_steps, model_ns;
    ModelTotals modelled;

    OwnCode *own_code;
    DataNames *data_names; // what each site accesses; its ids are those of the Profile's types
    GPtrArray *hotspots;   // Hotspot * (report/hotspot.h), largest first
    GPtrArray *layouts;    // TypeLayout * (report/type_layout.h), those with the most misses first
    GPtrArray *findings;   // Finding *, largest first
    GArray *instructions;  // Blamed: all with samples, blame or counts, by object and address
    GArray *flows;         // Flow, largest first
    GArray *objects;       // ObjectTotal, largest first
    double unattributed_share;
    double untraced_share;   // of samples in user code that no window ran
    struct Counted *counted; // report/counted.h; NULL without counts
    GPtrArray *warnings;     // char *: the Profile's, then the analysis's

    uint32_t *instruction_of_site; // for report_blamed()
} Report;

// An empty one, for analysis/analyse.h to fill.
Report *report_new(const Profile *profile);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

// NULL if the site has no samples, blame or counts.
const Blamed *report_blamed(const Report *report, SiteId site);

// One with no culprits yet, for those who draw a Report up.
Finding *finding_new(Cause cause);

const char *evidence_id(Evidence evidence);

// Whether `samples` means anything: a listing may give percentages only.
bool report_counts_samples(const Report *report);

// The most blamed of its copies.
static inline SiteId finding_culprit(const Finding *finding)
{
    return g_array_index(finding->culprits, SiteShare, 0).site;
}
