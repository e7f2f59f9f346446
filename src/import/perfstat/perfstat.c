#include "import/perfstat/perfstat.h"

#include "base/error.h"
#include "base/units.h"
#include "base/utf8.h"
#include "import/common/input.h"
#include "import/listing/text.h"
#include "import/perfstat/row.h"

#include <fcntl.h>

enum { MOST_NAMED_LINES = 10, MOST_QUOTED_BYTES = 80 };

typedef struct {
    Profile *profile;
    bool has_headings,
        in_table; // where there are headings, the lines around a table are the program's own
    bool command_was_wide, system_wide;
    GHashTable *sums;      // an event's name to its observation's index + 1, in this table
    GHashTable *slices;    // the rows that are in those sums
    GPtrArray *unreadable; // char *: the first few, as they are to be named
    size_t unreadable_count;
} StatReading;

static void note_unreadable(StatReading *reading, const Line *line)
{
    const char *text = line->text + strspn(line->text, " \t");

    if (reading->unreadable_count++ >= MOST_NAMED_LINES)
        return;
    g_autofree char *quoted = utf8_clip(text, SIZE_MAX, MOST_QUOTED_BYTES);
    g_ptr_array_add(reading->unreadable,
                    g_strdup_printf("line %u, '%s'", line->number, g_strchomp(quoted)));
}

static void add_to_sum(Observation *sum, const Observation *more)
{
    if (more->state != OBSERVED_VALUE)
        return;
    sum->running = sum->state == OBSERVED_VALUE ? MIN(sum->running, more->running) : more->running;
    sum->state = OBSERVED_VALUE;
    sum->value = MIN(sum->value + more->value, 0x1p64);
}

static void add_event(StatReading *reading, StatRow *row)
{
    GArray *all = reading->profile->observations;
    guint number =
        row->slice ? GPOINTER_TO_UINT(g_hash_table_lookup(reading->sums, row->event)) : 0;

    // An event that was asked for twice has two rows in each slice.
    if (row->slice &&
        !g_hash_table_add(reading->slices, g_strconcat(row->slice, " ", row->event, NULL)))
        return;
    if (number) {
        add_to_sum(&g_array_index(all, Observation, number - 1), &row->observation);
        return;
    }
    row->observation.system_wide |= reading->system_wide;
    profile_add_observation(reading->profile, row->observation);
    if (row->slice)
        g_hash_table_insert(reading->sums, g_steal_pointer(&row->event),
                            GUINT_TO_POINTER(all->len));
}

// In an old perf, the heading of a run with -a names the command like any other.
static void start_table(StatReading *reading, const StatRow *row)
{
    reading->system_wide =
        row->observation.system_wide || (row->kind == ROW_HEADING && reading->command_was_wide);
    reading->command_was_wide = row->kind == ROW_COMMAND && row->observation.system_wide;
    reading->in_table |= row->kind == ROW_HEADING;
    g_hash_table_remove_all(reading->sums);
    g_hash_table_remove_all(reading->slices);
}

static void read_line(StatReading *reading, const StatRowReader *reader, const Line *line)
{
    g_auto(StatRow) row = stat_row_read(reader, line->text);

    if (row.kind == ROW_HEADING || row.kind == ROW_COMMAND)
        start_table(reading, &row);
    else if (row.kind == ROW_ELAPSED)
        reading->in_table = !reading->has_headings;
    else if (row.kind == ROW_EVENT && reading->in_table)
        add_event(reading, &row);
    else if (row.kind == ROW_UNREADABLE && reading->in_table)
        note_unreadable(reading, line);
}

// Mail quoting is taken off.
static void read_lines(StatReading *reading, char *text)
{
    g_autoptr(StatRowReader) reader = row_reader_new();

    for (uint32_t number = 1; *text && reading->profile->observations->len <= PERFSTAT_MAX_EVENTS;
         number++) {
        Line line = { text + strspn(text, "> "), .number = number };

        text = strchrnul(text, '\n');
        if (*text)
            *text++ = '\0';
        if (*line.text)
            read_line(reading, reader, &line);
    }
}

static bool conclude(const StatReading *reading, GError **error)
{
    Profile *profile = reading->profile;

    if (profile->observations->len > PERFSTAT_MAX_EVENTS)
        return error_set(error, ERROR_BAD_INPUT, "it has more than %s events",
                         units_count(PERFSTAT_MAX_EVENTS).text);
    if (!profile->observations->len)
        return error_set(error, ERROR_BAD_INPUT, "it has no counts from perf stat%s%s",
                         reading->unreadable->len
                             ? "; cannot read "
                             : ", which writes them to standard error: save them with its -o FILE",
                         reading->unreadable->len ? (char *)reading->unreadable->pdata[0] : "");
    for (guint i = 0; i < reading->unreadable->len; i++)
        profile_warn(profile, "Left out of the perf stat output as unreadable: %s.",
                     (char *)reading->unreadable->pdata[i]);
    if (reading->unreadable_count > MOST_NAMED_LINES)
        profile_warn(profile, "%s more lines of the perf stat output are unreadable.",
                     units_count(reading->unreadable_count - MOST_NAMED_LINES).text);
    return true;
}

bool perfstat_parse(const char *bytes, size_t size, const char *encoding, Profile *profile,
                    GError **error)
{
    if (size > PERFSTAT_MAX_BYTES)
        return error_set(error, ERROR_BAD_INPUT, "it is larger than %s",
                         units_bytes(PERFSTAT_MAX_BYTES).text);

    g_autofree char *decoded = text_decode(bytes, size, encoding, profile, error);
    if (!decoded)
        return false;

    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) slices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) unreadable = g_ptr_array_new_with_free_func(g_free);
    bool has_headings = strstr(decoded, PERFSTAT_HEADING);
    StatReading reading = { profile,      has_headings,     !has_headings,
                            .sums = sums, .slices = slices, .unreadable = unreadable };

    read_lines(&reading, decoded);
    return conclude(&reading, error);
}

bool perfstat_load(const char *path, const char *encoding, Profile *profile, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GByteArray) bytes = g_byte_array_sized_new(1);

    if (fd < 0)
        return error_from_errno(error, "cannot open %s", path);
    if (input_append(fd, bytes, PERFSTAT_MAX_BYTES + 1, error) &&
        perfstat_parse((const char *)bytes->data, bytes->len, encoding, profile, error))
        return true;
    g_prefix_error(error, "%s: ", path);
    return false;
}
