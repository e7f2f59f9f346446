// Merges the files data.0, data.1 ... that `perf record --threads` writes, one for each ring
// buffer. Each is in time order, but has no rounds to say how it lines up with the others.
#pragma once

#include "import/perfdata/stream.h"
#include "perf/events.h"

typedef struct PerfdataDirectory PerfdataDirectory;

// `events` must outlive the result.
PerfdataDirectory *perfdata_directory_open(const char *path, const PerfEvents *events,
                                           GError **error);
void perfdata_directory_free(PerfdataDirectory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfdataDirectory, perfdata_directory_free)

// As perfdata_stream_next(), with the earliest record of any file. A file that is cut or damaged
// shows in the status once the others have been read to their ends.
StreamStatus perfdata_directory_next(PerfdataDirectory *directory, Cursor *record, GError **error);
