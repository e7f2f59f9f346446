// The options that `record` and `run` share.
#pragma once

#include "record/record.h"

// As typed; NULL where not given. Start with `g_auto(RecordArgs) args = { 0 }`.
typedef struct {
    char *path, *frequency, *events, *sampler, *delay, *pid, *duration, *max_pause;
    gboolean prove;
    char *repeat;
    char **prove_at, *prove_time, *prove_memory;
    gboolean deep_stacks, no_stacks, no_trace, count;
} RecordArgs;

void record_args_clear(RecordArgs *args);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordArgs, record_args_clear)

// The table for command_parse() that fills `args`. Free it with g_free().
GOptionEntry *record_args_table(RecordArgs *args);
// The result points into `args` and `operands`.
bool record_args_read(const RecordArgs *args, char *const *operands, RecordOptions *options,
                      GError **error);
