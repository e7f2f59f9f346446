// The frame of a perf.data file: a header, the events' attributes, the data, and then a table of
// feature sections. Every offset and size in it is untrusted.
#pragma once

#include "import/perfdata/meta.h"

// Of the attributes and their ids together, and of each feature section that is read.
#define PERFDATA_MAX_SECTION_BYTES (16u << 20)

typedef struct {
    uint64_t data_size;  // or STREAM_UNKNOWN_SIZE if perf never closed the file
    bool features_cut;   // the file ends before the feature sections do
    bool from_directory; // most records are in other files beside it
} PerfdataHeader;

// Gives the events and features to `meta`, and leaves `fd` at the start of the data.
bool perfdata_header_read(int fd, PerfdataMeta *meta, PerfdataHeader *header, GError **error);
