// Reads one line of `perf stat` output.
#pragma once

#include "profile/profile.h"

#define PERFSTAT_HEADING "Performance counter stats for"

typedef struct StatRowReader StatRowReader;

typedef enum {
    ROW_UNREADABLE,
    ROW_EVENT,
    ROW_REMARK,  // blank, a comment, a derived metric or a total time
    ROW_COMMAND, // a pasted `perf stat` command
    ROW_HEADING,
    ROW_ELAPSED, // the time that follows the events
} StatRowKind;

typedef struct {
    StatRowKind kind;
    Observation observation; // for ROW_EVENT; a command or heading sets only `system_wide`
    char *slice;             // the interval and CPU that it is for, or NULL
    char *event;             // what the observation points to
} StatRow;

StatRowReader *row_reader_new(void);
void row_reader_free(StatRowReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StatRowReader, row_reader_free)

// `line` is valid UTF-8.
StatRow stat_row_read(const StatRowReader *reader, const char *line);
void stat_row_clear(StatRow *row);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StatRow, stat_row_clear)
