#include "base/cursor.h"
#include "base/error.h"
#include "store/file.h"
#include "store/path.h"
#include "store/recording.h"
#include "store/samples.h"
#include "store/schema.h"

#include <unistd.h>

struct RecordingWriter {
    const Profile *profile;
    char *path;
    char *location; // where it was last found
    RecordingFile *file;
    sqlite3_stmt *inserts[TABLE_COUNT];
    GArray *stored[TABLE_COUNT]; // the rows as they were last written, to find what has changed
    GArray *samples;             // RawSample
    uint32_t batch_count;
    GError *failure;
};

static bool execute(RecordingWriter *writer, const char *sql)
{
    return sqlite3_exec(recording_file_database(writer->file), sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool create_table(RecordingWriter *writer, TableId id)
{
    const Table *table = &schema_tables[id];
    g_autofree char *create = schema_create_statement(table);
    g_autoptr(GString) insert = g_string_new("");

    writer->stored[id] = g_array_new(false, false, (guint)table->row_size);
    g_string_printf(insert, "REPLACE INTO %s VALUES (?", table->name);
    for (const Column *column = table->columns; column->name; column++)
        g_string_append(insert, ", ?");
    g_string_append_c(insert, ')');
    return execute(writer, create) &&
           sqlite3_prepare_v2(recording_file_database(writer->file), insert->str, -1,
                              &writer->inserts[id], NULL) == SQLITE_OK;
}

static bool create_schema(RecordingWriter *writer)
{
    bool done = execute(
        writer,
        "BEGIN; PRAGMA application_id = " G_STRINGIFY(
            RECORDING_APPLICATION_ID) "; PRAGMA user_version = " G_STRINGIFY(RECORDING_VERSION));

    for (TableId id = 0; done && id < TABLE_COUNT; id++)
        done = create_table(writer, id);
    return done;
}

static int bind_number(sqlite3_stmt *insert, int position, const Column *column, const void *field)
{
    Cursor bytes = cursor_over(field, column->size);
    uint64_t value = cursor_uint(&bytes, column->size);

    if (column->type == COLUMN_REFERENCE && value == NO_ID)
        return sqlite3_bind_null(insert, position);
    return sqlite3_bind_int64(insert, position,
                              column->type == COLUMN_INT32 ? (int32_t)value : (int64_t)value);
}

static int bind_bytes(sqlite3_stmt *insert, int position, GBytes *bytes)
{
    if (!bytes)
        return sqlite3_bind_null(insert, position);
    return sqlite3_bind_blob64(insert, position, g_bytes_get_data(bytes, NULL),
                               g_bytes_get_size(bytes), SQLITE_STATIC);
}

static int bind_field(sqlite3_stmt *insert, int position, const Column *column, const void *field)
{
    const uint8_t *code = field;

    switch (column->type) {
    case COLUMN_REAL:
        return sqlite3_bind_double(insert, position, *(const double *)field);
    case COLUMN_TEXT:
        return sqlite3_bind_text(insert, position, *(char *const *)field, -1, SQLITE_STATIC);
    case COLUMN_BYTES:
        return bind_bytes(insert, position, *(GBytes *const *)field);
    case COLUMN_CODE:
        return sqlite3_bind_blob(insert, position, code + 1, code[0], SQLITE_STATIC);
    default:
        return bind_number(insert, position, column, field);
    }
}

static bool write_row(RecordingWriter *writer, TableId table, uint32_t id, const void *row)
{
    sqlite3_stmt *insert = writer->inserts[table];
    int position = 1, result = sqlite3_bind_int64(insert, position, id);

    for (const Column *column = schema_tables[table].columns; column->name && !result; column++)
        result = bind_field(insert, ++position, column, (const char *)row + column->offset);
    return !result && sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
}

// Few rows ever change: a thread's name, the facts of the run, a late name for generated code.
static bool write_table(RecordingWriter *writer, TableId table)
{
    g_autoptr(GArray) rows = schema_rows(&schema_tables[table], writer->profile);
    GArray *stored = writer->stored[table];
    size_t size = schema_tables[table].row_size, before = stored->len;
    bool only_grew = !before || memcmp(stored->data, rows->data, before * size) == 0;

    g_array_set_size(stored, rows->len);
    for (uint32_t id = only_grew ? (uint32_t)before : 0; id < rows->len; id++) {
        char *row = rows->data + id * size, *copy = stored->data + id * size;

        if ((id >= before || memcmp(copy, row, size) != 0) &&
            !write_row(writer, table, id, memcpy(copy, row, size)))
            return false;
    }
    return true;
}

static bool write_samples(RecordingWriter *writer)
{
    bool done = true;

    for (guint at = 0; done && at < writer->samples->len; at += SAMPLES_PER_BATCH) {
        SampleBatch batch = samples_pack(&g_array_index(writer->samples, RawSample, at),
                                         MIN(writer->samples->len - at, SAMPLES_PER_BATCH));

        done = write_row(writer, TABLE_SAMPLES, writer->batch_count++, &batch);
        g_bytes_unref(batch.packed);
    }
    g_array_set_size(writer->samples, 0);
    return done;
}

// `begun` is whether the transaction was opened.
static void finish_transaction(RecordingWriter *writer, bool begun)
{
    bool done = begun;

    for (TableId id = 0; done && id < TABLE_COUNT; id++)
        done = id == TABLE_SAMPLES ? write_samples(writer) : write_table(writer, id);
    if (!done || !execute(writer, "COMMIT"))
        error_set(&writer->failure, ERROR_FAILED, "cannot write %s: %s", writer->path,
                  sqlite3_errmsg(recording_file_database(writer->file)));
    else if (!recording_file_publish(writer->file))
        error_from_errno(&writer->failure, "cannot write %s", writer->path);
}

static bool check_failure(const RecordingWriter *writer, GError **error)
{
    if (writer->failure)
        g_propagate_error(error, g_error_copy(writer->failure));
    return !writer->failure;
}

RecordingWriter *recording_create(const char *path, const Profile *profile, GError **error)
{
    g_autofree char *draft = NULL;
    int fd = recording_path_open_draft(path, &draft, error);

    if (fd < 0)
        return NULL;
    g_autoptr(RecordingWriter) writer = g_new(RecordingWriter, 1);
    *writer = (RecordingWriter){ .profile = profile,
                                 .path = g_strdup(path),
                                 .location = g_strdup(path),
                                 .file = recording_file_new(fd),
                                 .samples = g_array_new(false, false, sizeof(RawSample)) };
    finish_transaction(writer, create_schema(writer));
    if (check_failure(writer, error) && recording_path_install(draft, path, error))
        return g_steal_pointer(&writer);
    unlink(draft);
    return NULL;
}

void recording_add_sample(RecordingWriter *writer, Sample sample, uint64_t time_ns, uint64_t period)
{
    if (!writer->failure)
        g_array_append_vals(writer->samples, &(RawSample){ sample, time_ns, period }, 1);
}

bool recording_flush(RecordingWriter *writer, GError **error)
{
    if (!writer->failure && recording_file_was_overwritten(writer->file))
        error_set(&writer->failure, ERROR_FAILED,
                  "cannot write %s: another program has written to it; name another file with -o",
                  writer->path);
    if (!writer->failure)
        finish_transaction(writer, execute(writer, "BEGIN"));
    if (!writer->failure && writer->profile->run.finished)
        recording_path_follow(recording_file_descriptor(writer->file), &writer->location,
                              &writer->failure);
    return check_failure(writer, error);
}

void recording_note_location(const RecordingWriter *writer, Profile *profile)
{
    profile->run.recording = profile_intern(profile, writer->location);
    if (!g_str_equal(writer->location, writer->path))
        profile_warn(
            profile,
            "The recording is in %s, because %s was moved or replaced while the program ran.",
            writer->location, writer->path);
}

void recording_close(RecordingWriter *writer)
{
    for (TableId id = 0; id < TABLE_COUNT; id++) {
        sqlite3_finalize(writer->inserts[id]);
        g_clear_pointer(&writer->stored[id], g_array_unref);
    }
    recording_file_free(writer->file);
    g_array_unref(writer->samples);
    g_clear_error(&writer->failure);
    g_free(writer->path);
    g_free(writer->location);
    g_free(writer);
}
