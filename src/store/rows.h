// Moves the rows of a recording's tables out of a Profile and into one. Table, in
// schema.h, says what these functions promise.
#pragma once

#include "profile/profile.h"

typedef struct {
    Run run;
    bool calibrated;
} RunRow;

typedef struct {
    const char *name;
    double value;
} FigureRow;

typedef struct {
    const char *text;
} WarningRow;

// An experiment as format version 1 stored it, with words in the place of ids.
typedef struct {
    const char *variant, *problem;
    Experiment rest;
} WordedExperiment;

GArray *rows_of_run(const Profile *profile);
GArray *rows_of_machine(const Profile *profile);
GArray *rows_of_warnings(const Profile *profile);
GArray *rows_of_worded_experiments(const Profile *profile);

bool rows_add_run(Profile *profile, const void *row);
bool rows_add_figure(Profile *profile, const void *row);
bool rows_add_warning(Profile *profile, const void *row);
bool rows_add_event(Profile *profile, const void *row);
bool rows_add_thread(Profile *profile, const void *row);
bool rows_add_object(Profile *profile, const void *row);
bool rows_add_function(Profile *profile, const void *row);
bool rows_add_file(Profile *profile, const void *row);
bool rows_add_source_line(Profile *profile, const void *row);
bool rows_add_frame(Profile *profile, const void *row);
bool rows_add_site(Profile *profile, const void *row);
bool rows_add_stack(Profile *profile, const void *row);
bool rows_add_window(Profile *profile, const void *row);
bool rows_add_region(Profile *profile, const void *row);
bool rows_add_pace(Profile *profile, const void *row);
bool rows_add_timing(Profile *profile, const void *row);
bool rows_add_kernel_samples(Profile *profile, const void *row);
bool rows_add_thread_io(Profile *profile, const void *row);
bool rows_add_experiment(Profile *profile, const void *row);
bool rows_add_worded_experiment(Profile *profile, const void *row);
