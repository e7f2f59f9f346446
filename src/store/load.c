// Judges a file's header and schema, and opens it in a way that a hostile file cannot abuse.
#include "base/cursor.h"
#include "base/error.h"
#include "base/units.h"
#include "store/file.h"
#include "store/read.h"
#include "store/recording.h"

#define SQLITE_MAGIC "SQLite format 3"
#define MAX_FILE_BYTES ((size_t)2 << 30)

// Offsets in SQLite's header.
enum {
    PAGE_SIZE_AT = 16,
    PAGE_COUNT_AT = 28,
    VERSION_AT = 60,
    APPLICATION_AT = 68,
    HEADER_BYTES = 100
};
// Reading a row takes about one step of SQLite's machine for each of its bytes.
enum { STEPS_PER_BYTE = 16, STEPS_PER_CHECK = 1024, MAX_STATEMENT_BYTES = 4096 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)

bool recording_has_magic(const void *start, size_t size)
{
    return size >= sizeof SQLITE_MAGIC && memcmp(start, SQLITE_MAGIC, sizeof SQLITE_MAGIC) == 0;
}

static uint32_t header_word(const uint8_t *header, size_t offset)
{
    Cursor cursor = cursor_over(header + offset, sizeof(uint32_t));
    uint32_t word = cursor_u32(&cursor); // the macro evaluates its argument repeatedly at -O0

    return GUINT32_FROM_BE(word);
}

// A page size of 1 stands for 65,536.
static uint64_t declared_size(const uint8_t *header)
{
    uint64_t page_size = header_word(header, PAGE_SIZE_AT) >> 16;

    return (page_size == 1 ? 1 << 16 : page_size) * header_word(header, PAGE_COUNT_AT);
}

static bool check_header(const uint8_t *data, size_t size, GError **error)
{
    if (!recording_has_magic(data, size))
        return error_set(error, ERROR_BAD_INPUT, "not a recording");
    if (size < HEADER_BYTES)
        return error_set(error, ERROR_BAD_INPUT, "the recording is truncated, in its header");
    if (header_word(data, APPLICATION_AT) != RECORDING_APPLICATION_ID)
        return error_set(error, ERROR_BAD_INPUT, "a SQLite database, but not an unskid recording");
    if (header_word(data, VERSION_AT) > RECORDING_VERSION)
        return error_set(error, ERROR_BAD_INPUT,
                         "the recording has format version %u, and this unskid reads up to %d; "
                         "use a newer one",
                         header_word(data, VERSION_AT), RECORDING_VERSION);
    if (size < declared_size(data))
        return error_set(error, ERROR_BAD_INPUT,
                         "the recording is truncated: it has %s of its %s bytes; copy it again",
                         units_count(size).text, units_count(declared_size(data)).text);
    return true;
}

static int count_down(void *checks_left)
{
    return --*(int64_t *)checks_left < 0;
}

static sqlite3 *open_database(const void *data, size_t size, int64_t *checks_left)
{
    sqlite3 *database = NULL;

    sqlite3_open_v2(":memory:", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_exec(database, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
    sqlite3_deserialize(database, "main", (unsigned char *)data, (int64_t)size, (int64_t)size,
                        SQLITE_DESERIALIZE_READONLY);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, (int)MIN(size, INT_MAX));
    sqlite3_limit(database, SQLITE_LIMIT_SQL_LENGTH, MAX_STATEMENT_BYTES);
    *checks_left = (int64_t)(size * STEPS_PER_BYTE / STEPS_PER_CHECK);
    sqlite3_progress_handler(database, STEPS_PER_CHECK, count_down, checks_left);
    return database;
}

// TABLE_COUNT if the statement makes none of ours.
static TableId table_made_by(const char *statement)
{
    TableId id = 0;

    for (; id < TABLE_COUNT; id++) {
        g_autofree char *expected = schema_create_statement(&schema_tables[id]);

        if (g_strcmp0(statement, expected) == 0)
            break;
    }
    return id;
}

// A view or a generated column could compute for ever, so only our own statements are accepted.
static bool check_schema(sqlite3 *database, bool present[TABLE_COUNT], GError **error)
{
    g_autoptr(sqlite3_stmt) query = NULL;
    int result =
        sqlite3_prepare_v2(database, "SELECT sql, name FROM sqlite_master", -1, &query, NULL);

    while (query && (result = sqlite3_step(query)) == SQLITE_ROW) {
        TableId id = table_made_by((const char *)sqlite3_column_text(query, 0));
        const char *name = (const char *)sqlite3_column_text(query, 1);

        if (id == TABLE_COUNT)
            return error_set(error, ERROR_BAD_INPUT,
                             "'%.40s' is not a table as this unskid knows it; the file was edited, "
                             "or made by a newer unskid",
                             name ? name : "");
        present[id] = true;
    }
    return result == SQLITE_DONE ||
           error_set(error, ERROR_BAD_INPUT, "its schema cannot be read: %s",
                     sqlite3_errstr(result));
}

static bool read_database(const void *data, size_t size, Profile *profile, GError **error)
{
    int64_t checks_left;
    g_autoptr(sqlite3) database = open_database(data, size, &checks_left);
    RowReader reader = { .database = database, .profile = profile, .file_size = size };
    bool present[TABLE_COUNT] = { false };

    if (!check_schema(database, present, error))
        return false;
    for (TableId id = 0; id < TABLE_COUNT; id++) {
        if (present[id] && !read_table(&reader, id, error))
            return false;
    }
    return reader.counts[TABLE_RUN] == 1 ||
           error_set(error, ERROR_BAD_INPUT, "it does not describe exactly one run");
}

static Profile *load_database(const void *data, size_t size, GError **error)
{
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);

    if (!check_header(data, size, error))
        return NULL;
    if (!read_database(data, size, profile, error)) {
        g_prefix_error(error, "the recording is damaged: ");
        return NULL;
    }
    if (!profile->run.finished)
        profile_warn(profile, "The recording is unfinished: unskid is still running, was killed "
                              "or ran out of disk space. This covers the run up to then.");
    return g_steal_pointer(&profile);
}

Profile *recording_load(const void *data, size_t size, GError **error)
{
    if (size > MAX_FILE_BYTES) {
        error_set(error, ERROR_BAD_INPUT, "the recording is larger than the limit of %s",
                  units_bytes(MAX_FILE_BYTES).text);
        return NULL;
    }
    g_autoptr(GBytes) recovered = recording_file_recover(data, size);
    if (recovered)
        data = g_bytes_get_data(recovered, &size);
    return load_database(data, size, error);
}
