// The step between samples and findings: who answers for the samples at each address.
#pragma once

#include "analysis/state/note.h"
#include "report/report.h"

// All the chosen samples of one kind at one site.
typedef struct {
    SiteId site;
    SampleKind kind;
    double share;
} Landing;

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
// Keeps the note, unless the culprit has one about a larger share.
void attribution_note(Attribution *attribution, SiteId culprit, BlameNote note);
// NULL if there is none.
const BlameNote *attribution_find_note(const Attribution *attribution, SiteId culprit);
