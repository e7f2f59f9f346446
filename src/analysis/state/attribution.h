// The step between samples and findings: who answers for the samples at each address.
#pragma once

#include "report/report.h"

// All the chosen samples of one kind at one site.
typedef struct {
    SiteId site;
    SampleKind kind;
    double share;
} Landing;

// What inference has to say about a culprit.
typedef struct {
    char *reason;    // whole sentences that give the evidence, or NULL
    GArray *related; // Related
} BlameNote;

typedef struct {
    GArray *flows;     // Flow
    GHashTable *notes; // SiteId to BlameNote
} Attribution;

Attribution attribution_new(void);
void attribution_clear(Attribution *attribution);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attribution, attribution_clear)

// Gives `fraction` of the landing's samples to the culprit.
void attribution_add(Attribution *attribution, const Landing *landing, double fraction,
                     SiteId culprit, Cause cause, Evidence evidence);
// The culprit's note, which starts out empty.
BlameNote *attribution_note(Attribution *attribution, SiteId culprit);
// NULL if there is none.
const BlameNote *attribution_find_note(const Attribution *attribution, SiteId culprit);
