// Everything that is known while a Report is being drawn up.
#pragma once

#include "analysis/state/attribution.h"
#include "analysis/state/callers.h"
#include "analysis/state/crowding.h"
#include "analysis/state/doubt.h"
#include "analysis/state/starts.h"
#include "model/correction.h"
#include "model/facts.h"
#include "model/footprint.h"
#include "model/insn_table.h"

typedef struct {
    Report *report;
    const Profile *profile;
    const ReportOptions *options;
    EventKind event;
    InsnTable *insns;
    Footprints *footprints;
    GArray *starts; // WindowStart, of the chosen threads
    Facts *facts;
    Correction *corrections; // by site: what the model was told beyond its own guesses
    FitDoubt *doubts;        // by site
    Crowding *crowding;      // by site
    Callers *callers;
    struct Addresses *addresses; // analysis/data/addresses.h
    Attribution attribution;
    double *raw_shares;     // by site: its skidded and exact samples
    double *surplus_shares; // by site: blame for samples that the model did not predict
    Vote *syscalls;         // by site: the system call that windows saw it make
} Analysis;
