#include "import/perfdata/header.h"

#include "base/error.h"
#include "base/units.h"
#include "import/common/input.h"
#include "import/perfdata/stream.h"

#include <unistd.h>

#define FEATURE_DIR_FORMAT 24

typedef struct {
    uint64_t offset, size;
} FileSection;

// As in the file. All features so far have their bits in the first word.
typedef struct {
    uint64_t magic, size;
    uint64_t entry_size; // of one event in `attrs`: its attributes, then the FileSection of its ids
    FileSection attrs, data, event_types;
    uint64_t features[4];
} FileHeader;

typedef struct {
    int fd;
    uint64_t size;
} File;

static bool holds(File file, FileSection section)
{
    return section.offset <= file.size && section.size <= file.size - section.offset;
}

static bool seek(File file, uint64_t offset, GError **error)
{
    return lseek(file.fd, (off_t)MIN(offset, file.size), SEEK_SET) >= 0 ||
           error_from_errno(error, "cannot read it");
}

static bool refuse_size(GError **error)
{
    return error_set(error, ERROR_BAD_INPUT, "a part of its header is larger than the limit of %s",
                     units_bytes(PERFDATA_MAX_SECTION_BYTES).text);
}

// Gives a cursor over `storage`, which it fills.
static bool read_section(File file, FileSection section, GByteArray *storage, Cursor *content,
                         GError **error)
{
    if (!holds(file, section))
        return error_set(error, ERROR_BAD_INPUT, "it is cut short inside its header, or damaged");
    if (section.size > PERFDATA_MAX_SECTION_BYTES)
        return refuse_size(error);
    g_byte_array_set_size(storage, 0);
    if (!seek(file, section.offset, error) || !input_append(file.fd, storage, section.size, error))
        return false;
    *content = cursor_over(storage->data, storage->len);
    return true;
}

static FileSection take_section(Cursor *cursor)
{
    FileSection section = { .offset = cursor_u64(cursor) };

    section.size = cursor_u64(cursor);
    return section;
}

static bool read_file_header(File file, FileHeader *header, GError **error)
{
    g_autoptr(GByteArray) storage = g_byte_array_new();
    Cursor content = { 0 };

    if (!read_section(file, (FileSection){ 0, sizeof *header }, storage, &content, error))
        return false;
    if (cursor_left(&content) == sizeof *header)
        memcpy(header, content.at, sizeof *header);
    if (header->size < sizeof *header || header->entry_size <= sizeof(FileSection))
        return error_set(error, ERROR_BAD_INPUT, "its header is damaged");
    return true;
}

static bool read_events(File file, const FileHeader *header, PerfdataMeta *meta, GError **error)
{
    g_autoptr(GByteArray) attr_storage = g_byte_array_new();
    g_autoptr(GByteArray) id_storage = g_byte_array_new();
    Cursor entries = { 0 }, ids = { 0 };
    uint64_t total_bytes = header->attrs.size;

    if (!read_section(file, header->attrs, attr_storage, &entries, error))
        return false;
    while (cursor_left(&entries)) {
        Cursor attr = cursor_slice(&entries, header->entry_size - sizeof(FileSection));

        if (!read_section(file, take_section(&entries), id_storage, &ids, error))
            return false;
        total_bytes += cursor_left(&ids);
        if (total_bytes > PERFDATA_MAX_SECTION_BYTES)
            return refuse_size(error);
        if (!perfdata_meta_add_event(meta, attr, ids, error))
            return false;
    }
    return true;
}

// Reads a feature if it is wanted. Sets `cut` if the file does not hold it.
static bool read_feature(File file, unsigned feature, FileSection section, PerfdataMeta *meta,
                         bool *cut, GError **error)
{
    g_autoptr(GByteArray) storage = g_byte_array_new();
    Cursor content = { 0 };

    *cut |= !holds(file, section);
    if (!holds(file, section) || !perfdata_meta_wants_feature(feature))
        return true;
    if (!read_section(file, section, storage, &content, error))
        return false;
    perfdata_meta_add_feature(meta, feature, content);
    return true;
}

static bool read_features(File file, const FileHeader *header, PerfdataMeta *meta, bool *cut,
                          GError **error)
{
    g_autoptr(GByteArray) storage = g_byte_array_new();
    uint64_t present = header->features[0];
    FileSection place = { header->data.offset + header->data.size,
                          (uint64_t)__builtin_popcountll(present) * sizeof(FileSection) };
    Cursor table = { 0 };

    *cut = !holds(file, header->data) || !holds(file, place);
    if (*cut)
        return true;
    if (!read_section(file, place, storage, &table, error))
        return false;
    for (unsigned feature = 0; feature < 64; feature++)
        if (present >> feature & 1 &&
            !read_feature(file, feature, take_section(&table), meta, cut, error))
            return false;
    return true;
}

bool perfdata_header_read(int fd, PerfdataMeta *meta, PerfdataHeader *header, GError **error)
{
    off_t size = lseek(fd, 0, SEEK_END);
    File file = { .fd = fd, .size = (uint64_t)size };
    FileHeader raw = { 0 };

    if (size < 0)
        return error_from_errno(error, "cannot read it");
    if (!read_file_header(file, &raw, error) || !read_events(file, &raw, meta, error))
        return false;
    // perf writes the data's size, and the features, only when it closes the file.
    *header = (PerfdataHeader){
        .data_size = raw.data.size ? raw.data.size : STREAM_UNKNOWN_SIZE,
        .from_directory = raw.features[0] >> FEATURE_DIR_FORMAT & 1,
    };
    if (raw.data.size && !read_features(file, &raw, meta, &header->features_cut, error))
        return false;
    return seek(file, raw.data.offset, error);
}
