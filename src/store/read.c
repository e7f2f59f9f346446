#include "store/read.h"

#include "base/error.h"

#include <math.h>

// The longest chain of callers or inlined frames.
enum { MAX_DEPTH = 1024 };
// A real recording spends more than a byte on each distinct sample.
enum { FREE_TALLIES = 1 << 16 };

static bool is_in_range(const RowReader *reader, const Column *column, int64_t value)
{
    uint64_t most = column->most ? column->most : UINT64_MAX >> (64 - 8 * column->size);

    if (column->type == COLUMN_INT32)
        return value == (int32_t)value;
    if (column->type == COLUMN_REFERENCE)
        return (uint64_t)value < reader->counts[column->target];
    return (uint64_t)value <= most;
}

static bool read_number(const RowReader *reader, const Column *column, sqlite3_value *value,
                        void *field)
{
    int64_t number = sqlite3_value_int64(value);

    memcpy(field, &number, column->size);
    return sqlite3_value_type(value) == SQLITE_INTEGER && is_in_range(reader, column, number);
}

// Rows of a damaged file can share their overflow pages.
static bool is_affordable(RowReader *reader, sqlite3_value *value)
{
    reader->bytes_read += (size_t)sqlite3_value_bytes(value);
    return reader->bytes_read <= reader->file_size;
}

static bool read_blob(RowReader *reader, const Column *column, sqlite3_value *value, void *field)
{
    if (sqlite3_value_type(value) != SQLITE_BLOB || !is_affordable(reader, value))
        return false;
    const void *bytes = sqlite3_value_blob(value);
    size_t size = (size_t)sqlite3_value_bytes(value);
    uint8_t *code = field;

    if (column->type == COLUMN_BYTES) {
        *(GBytes **)field = g_bytes_new(bytes, size);
    } else if (size && size <= INSN_MAX_BYTES) {
        code[0] = (uint8_t)size;
        memcpy(code + 1, bytes, size);
    }
    return column->type == COLUMN_BYTES || size <= INSN_MAX_BYTES;
}

// `field` starts as zeros.
static bool read_field(RowReader *reader, const Column *column, sqlite3_value *value, void *field)
{
    if (sqlite3_value_type(value) == SQLITE_NULL) {
        if (column->type == COLUMN_REFERENCE)
            *(uint32_t *)field = NO_ID;
        return column->optional;
    }
    switch (column->type) {
    case COLUMN_REAL:
        *(double *)field = sqlite3_value_double(value);
        return sqlite3_value_type(value) == SQLITE_FLOAT && isfinite(*(double *)field);
    case COLUMN_TEXT:
        return sqlite3_value_type(value) == SQLITE_TEXT &&
               (*(const unsigned char **)field = sqlite3_value_text(value)) &&
               is_affordable(reader, value);
    case COLUMN_BYTES:
    case COLUMN_CODE:
        return read_blob(reader, column, value, field);
    default:
        return read_number(reader, column, value, field);
    }
}

// Appends the row's depth: one more than that of the row of its own table that it refers to.
static bool is_shallow(TableId table, const char *row, GArray *depths)
{
    uint16_t depth = 0;

    for (const Column *column = schema_tables[table].columns; column->name; column++) {
        uint32_t parent = column->type == COLUMN_REFERENCE && column->target == table
                              ? G_STRUCT_MEMBER(const uint32_t, row, column->offset)
                              : NO_ID;

        if (parent != NO_ID)
            depth = g_array_index(depths, uint16_t, parent) + 1;
    }
    g_array_append_val(depths, depth);
    return depth < MAX_DEPTH;
}

// Returns the name of the first column that is wrong, or NULL. The connection has one thread, so
// its values need no protection.
static const char *read_fields(RowReader *reader, TableId table, sqlite3_stmt *query, char *row)
{
    int position = 0;

    if (sqlite3_column_int64(query, position) != reader->counts[table])
        return "id";
    for (const Column *column = schema_tables[table].columns; column->name; column++) {
        if (!read_field(reader, column, sqlite3_column_value(query, ++position),
                        row + column->offset))
            return column->name;
    }
    return NULL;
}

static void clear_row(const Table *table, char *row)
{
    for (const Column *column = table->columns; column->name; column++) {
        if (column->type == COLUMN_BYTES)
            g_bytes_unref(G_STRUCT_MEMBER(GBytes *, row, column->offset));
    }
    memset(row, 0, table->row_size);
}

static bool read_row(RowReader *reader, TableId id, sqlite3_stmt *query, char *row, GArray *depths,
                     GError **error)
{
    const Table *table = &schema_tables[id];
    const char *wrong = read_fields(reader, id, query, row);

    if (!wrong && !is_shallow(id, row, depths))
        wrong = "depth";
    if (!wrong && (!table->add(reader->profile, row) ||
                   reader->profile->tallies->len > FREE_TALLIES + reader->file_size))
        wrong = "content";
    clear_row(table, row);
    return !wrong || error_set(error, ERROR_BAD_INPUT, "row %u of its table '%s' has a bad %s",
                               reader->counts[id], table->name, wrong);
}

bool read_table(RowReader *reader, TableId table, GError **error)
{
    g_autofree char *sql = g_strconcat("SELECT * FROM ", schema_tables[table].name, NULL);
    g_autofree char *row = g_malloc0(schema_tables[table].row_size);
    g_autoptr(GArray) depths = g_array_new(false, false, sizeof(uint16_t));
    g_autoptr(sqlite3_stmt) query = NULL;
    int result = sqlite3_prepare_v2(reader->database, sql, -1, &query, NULL);

    for (; query && (result = sqlite3_step(query)) == SQLITE_ROW; reader->counts[table]++) {
        if (!read_row(reader, table, query, row, depths, error))
            return false;
    }
    return result == SQLITE_DONE ||
           error_set(error, ERROR_BAD_INPUT, "its table '%s' cannot be read: %s",
                     schema_tables[table].name, sqlite3_errstr(result));
}
