// Reads the rows of an untrusted recording's tables into a Profile, checking every value.
#pragma once

#include "store/schema.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

typedef struct {
    sqlite3 *database;
    Profile *profile;
    size_t file_size;
    size_t bytes_read;            // of texts and blobs, which cannot outweigh the file
    uint32_t counts[TABLE_COUNT]; // of the rows read so far
} RowReader;

// The table must exist with the right schema, and earlier ones must have been read.
bool read_table(RowReader *reader, TableId table, GError **error);
