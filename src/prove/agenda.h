// Which instructions are tested, and with which remedies. It grows as results come in: where the
// blamed instruction saves far less than its blame, the next suspect in its loop is added.
#pragma once

#include "prove/series.h"

typedef struct {
    Profile *profile; // which gets the results
    const Report *report;
    Routines *routines;
    Loops *loops;
    GPtrArray *candidates; // Candidate *
    GPtrArray *series;     // Series *, those that advance a loaded snapshot last
    GHashTable *followed;  // the candidates that have had their next suspect
} Agenda;

// With the leading hotspots if `leading`, and the locations, which may be NULL.
Agenda *agenda_new(Profile *profile, const Report *report, bool leading, char **locations);
void agenda_free(Agenda *agenda);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Agenda, agenda_free)

// Takes in the results so far, and adds next suspects. Call it after each snapshot.
void agenda_review(Agenda *agenda);
// One reading must now do, except for the first hotspot and for locations.
void agenda_hurry(Agenda *agenda);
// How many readings are still wanted, at most.
unsigned agenda_readings_wanted(const Agenda *agenda);
unsigned agenda_candidates_done(const Agenda *agenda);
// Adds the results to the profile. `failure` is the reason for those that were never tried.
void agenda_finish(Agenda *agenda, ExperimentProblem failure, const char *detail);
