// Cuts the data of a perf.data file into records, unpacking those that zstd compressed.
//
// Memory does not depend on the length of the data, which is untrusted.
#pragma once

#include "perf/record.h"

// What one compressed record may unpack to. perf packs at most one ring buffer into each.
#define PERFDATA_MAX_UNPACKED_BYTES (256u << 20)

// The records that perf itself adds to the kernel's.
enum {
    PERFDATA_ATTR = 64,
    PERFDATA_TRACING_DATA = 66,
    PERFDATA_BUILD_ID = 67,
    PERFDATA_FINISHED_ROUND = 68,
    PERFDATA_AUXTRACE = 71,
    PERFDATA_EVENT_UPDATE = 78,
    PERFDATA_FEATURE = 80,
    PERFDATA_COMPRESSED = 81,
    PERFDATA_COMPRESSED2 = 83,
};

typedef enum {
    STREAM_RECORD,
    STREAM_END,
    STREAM_CUT,     // the input ends inside a record, or before its stated size
    STREAM_DAMAGED, // there is no telling where the next record starts
    STREAM_FAILED,  // the error is set
} StreamStatus;

#define STREAM_UNKNOWN_SIZE UINT64_MAX

typedef struct PerfdataStream PerfdataStream;

// Reads `size` bytes from where `fd` stands, and does not close it.
PerfdataStream *perfdata_stream_new(int fd, uint64_t size);
void perfdata_stream_free(PerfdataStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfdataStream, perfdata_stream_free)

// Gives a whole record with its header, valid until the next call. Stop at any other status.
StreamStatus perfdata_stream_next(PerfdataStream *stream, Cursor *record, GError **error);
