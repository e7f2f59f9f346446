// The view options, and the way from a Profile to its report on a stream or in a file.
#pragma once

#include "report/report.h"

#include <stdio.h>

// As typed; NULL where not given. Start with `g_auto(ShowArgs) args = { 0 }`.
typedef struct {
    char *format, *output, *function, *top, *by, *tree, *syntax, *layout;
    char *thread, *event, *symfs, *vmlinux, *encoding;
    char **source_maps; // FROM=TO
    char **own, **not_own;
    gboolean precise, hotspots, findings, children;
    bool annotate; // text is the annotated code, not the findings
} ShowArgs;

void show_args_clear(ShowArgs *args);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShowArgs, show_args_clear)

// The table for command_parse() that fills `args`. Free it with g_free().
GOptionEntry *show_options(ShowArgs *args);
// The same, with only the options that show_load() and show_analyse() use.
GOptionEntry *show_input_options(ShowArgs *args);
// The one row of them that recording uses too.
GOptionEntry show_source_map_option(ShowArgs *args);

// Finds bad values and an --output that cannot be written, before any long work. `input` is a
// file that the report must not replace, or NULL.
bool show_check(const ShowArgs *args, const char *input, FILE *stream, GError **error);
// Whether a program may be reading the report from the stream, which must then hold nothing else.
bool show_is_for_a_program(const ShowArgs *args);

Profile *show_load(const ShowArgs *args, const char *path, GError **error);
// The profile's source paths become those that --source-map gives.
Report *show_analyse(const ShowArgs *args, Profile *profile, GError **error);
// Analyses the profile and writes its report to --output, or else to `stream`.
bool show_profile(const ShowArgs *args, Profile *profile, FILE *stream, GError **error);
