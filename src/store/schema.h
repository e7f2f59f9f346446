// The tables of a recording, described once for the writer and the loader.
//
// To store more, add a TableId, a list of columns and a row of `schema_tables`.
// A table that a file lacks loads as
// empty. Never change a table that has been released.
#pragma once

#include "profile/profile.h"

#define RECORDING_APPLICATION_ID 1936419172 // "skid"
#define RECORDING_VERSION 2

// In loading order: a row refers only to earlier tables, or to earlier rows of its own.
typedef enum {
    TABLE_RUN,
    TABLE_MACHINE,
    TABLE_WARNINGS,
    TABLE_EVENTS,
    TABLE_THREADS,
    TABLE_OBJECTS,
    TABLE_FUNCTIONS,
    TABLE_FILES,
    TABLE_SOURCE_LINES,
    TABLE_FRAMES,
    TABLE_SITES,
    TABLE_STACKS,
    TABLE_WINDOWS,
    TABLE_REGIONS,
    TABLE_SAMPLES,
    TABLE_COUNTING,
    TABLE_COUNTS,
    TABLE_OBSERVATIONS,
    TABLE_EXPERIMENTS, // of version 1; later files leave it empty
    TABLE_REPEATS,
    TABLE_SAVINGS,
    TABLE_PACES,
    TABLE_TIMINGS,
    TABLE_KERNEL_SAMPLES,
    TABLE_THREAD_IO,
    TABLE_TYPES,
    TABLE_FIELDS,
    TABLE_OPERANDS,
    TABLE_ALLOCATIONS,
    TABLE_COUNT,
} TableId;

typedef enum {
    COLUMN_UNSIGNED, // of any size; 64 bits are stored as if signed
    COLUMN_INT32,
    COLUMN_REFERENCE, // a uint32_t id; NO_ID is stored as NULL
    COLUMN_REAL,
    COLUMN_TEXT,
    COLUMN_BYTES, // a GBytes *
    COLUMN_CODE,  // a uint8_t length, then that many of INSN_MAX_BYTES bytes
} ColumnType;

typedef struct {
    const char *name;
    size_t offset, size; // of its field in the row
    ColumnType type;
    bool optional;  // it may be NULL
    uint64_t most;  // the largest unsigned value, or 0 for any that fits
    TableId target; // of a reference
} Column;

typedef struct {
    const char *name;
    const Column *columns; // the last has no name; all tables also have `id`, counting from 0
    // Adds a loaded row, copying what it points to. Returns false if it makes no sense.
    bool (*add)(Profile *profile, const void *row);
    size_t row_size;
    // The rows to store: made by a function, or else a GArray at an offset in the Profile.
    GArray *(*make_rows)(const Profile *profile);
    size_t kept_at;
} Table;

extern const Table schema_tables[TABLE_COUNT];

// A new reference. Not for the samples, which the writer queues.
GArray *schema_rows(const Table *table, const Profile *profile);
// The caller frees the statement.
char *schema_create_statement(const Table *table);
