#include "import/perfstat/row.h"

#include "base/utf8.h"

#include <json.h>

enum { MAX_ROW_BYTES = 1000 };

#define ABSENT "<not (?:counted|supported)>"
#define EVENT "(?<event>[A-Za-z][\\w.:-]*+(?:/[^/\\s]*+/[\\w:]*+)?+)"
#define PERCENT "(?<running>\\d{1,3}(?:[.,]\\d\\d?)?)"
#define UNIT "msec|ns|us|Joules|MiB|Bytes"
#define TIME "(?<time>\\d++[.,]\\d{9})"
#define GROUP_MARK "[.,'\u2019\u066c \u2009]"

typedef enum {
    PATTERN_PLAIN,
    PATTERN_SEPARATED,
    PATTERN_GROUPED,
    PATTERN_REMARK,
    PATTERN_ELAPSED,
    PATTERN_HEADING,
    PATTERN_COMMAND,
    PATTERN_WIDE,
    PATTERN_COUNT,
} StatPattern;

static const char *const patterns[PATTERN_COUNT] = {
    [PATTERN_PLAIN] = "^\\s*+(?:" TIME "\\s++)?(?:(?<cpu>CPU\\d++)\\s++)?"
                      "(?<value>\\d++(?:" GROUP_MARK "\\d++)*+|" ABSENT ")\\s++"
                      "(?:(?<unit>" UNIT ")\\s++)?" EVENT "(?: \\(msec\\))?\\s*+"
                      "(?:#.*?)?(?:\\( *\\+-[^)]*+\\)\\s*+)?"
                      "(?:[(\\[] *(?:scaled from )?" PERCENT "%[)\\]])?\\s*+$",
    // With -x, and a decimal comma, a number spans two fields. A spreadsheet may group digits.
    [PATTERN_SEPARATED] = "^\\s*+(?:" TIME "\\W)?(?:(?<cpu>CPU\\d++)\\W)?"
                          "(?<value>\\d++(?:" GROUP_MARK "\\d++)*+|" ABSENT ")(?<mark>[^\\w.]) *?"
                          "(?:(?<unit>" UNIT "|)\\k<mark> *+)?" EVENT
                          "(?:\\k<mark> *+(?:\\d++[.,]?\\d*+%\\k<mark> *+)?"
                          "\\d++\\k<mark> *+" PERCENT "(?:\\k<mark>.*)?|\\k<mark>*+)\\s*+$",
    // India groups by two, and Taiwan by four.
    [PATTERN_GROUPED] = "^(?<whole>\\d{1,3}(?<mark>" GROUP_MARK ")(?:\\d{2,3}\\k<mark>)*\\d{3}|"
                        "\\d{1,4}(?:,\\d{4})++|\\d++)(?:[.,](?<fraction>\\d\\d?|\\d{6}))?$",
    [PATTERN_REMARK] = "^[\\s,;|]*+(?:$|#|```|[\\d.,]++ +seconds (?:user|sys))|"
                       "^\\s*+(?:\\d++[.,]\\d{9})?\\s*+(?:#|([,;|\\t])\\1\\1)",
    [PATTERN_ELAPSED] = "^[\\s\\d.,+-]++seconds time elapsed",
    [PATTERN_HEADING] = PERFSTAT_HEADING,
    [PATTERN_COMMAND] = "\\bperf(?:_[\\d.]++)? stat ",
    // Only perf's own options count: those before the program.
    [PATTERN_WIDE] =
        "stats for '(?:system wide|CPU\\(s\\))|"
        "\\bperf\\S*+ stat(?: ++(?:-[eorxIDG]|--event|--repeat|--output) ++\\S++| ++-\\S\\S*+)*? ++"
        "(?:-[dvABn]*[aC]|--all-cpus|--cpu)",
};

struct StatRowReader {
    GRegex *regexes[PATTERN_COUNT];
};

StatRowReader *row_reader_new(void)
{
    StatRowReader *reader = g_new(StatRowReader, 1);

    for (StatPattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        reader->regexes[pattern] = g_regex_new(patterns[pattern], 0, 0, NULL);
    return reader;
}

void row_reader_free(StatRowReader *reader)
{
    for (StatPattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        g_regex_unref(reader->regexes[pattern]);
    g_free(reader);
}

static bool matches(const StatRowReader *reader, StatPattern pattern, const char *text)
{
    return g_regex_match(reader->regexes[pattern], text, 0, NULL);
}

// Never NULL.
static char *fetch(const GMatchInfo *match, const char *name)
{
    char *text = g_match_info_fetch_named(match, name);

    return text ? text : g_strdup("");
}

// A pattern's \d matches the digits of every script.
static void append_digits(GString *plain, const char *text)
{
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        if (g_unichar_isdigit(g_utf8_get_char(at)))
            g_string_append_printf(plain, "%d", g_unichar_digit_value(g_utf8_get_char(at)));
}

// A count is whole, so "1.234" is a thousand and more; only a time has decimals.
static bool read_number(const StatRowReader *reader, const char *text, bool is_time, double *number)
{
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(reader->regexes[PATTERN_GROUPED], text, 0, &match))
        return false;
    g_autofree char *whole = fetch(match, "whole"), *fraction = fetch(match, "fraction");
    g_autoptr(GString) plain = g_string_new(NULL);

    append_digits(plain, whole);
    append_digits(g_string_append_c(plain, '.'), fraction);
    *number = g_ascii_strtod(plain->str, NULL);
    return *number <= 0x1p64 && (is_time || !fraction[strspn(fraction, "0")]);
}

static bool read_value(const StatRowReader *reader, const char *text, bool has_unit, StatRow *row)
{
    Observation *observation = &row->observation;

    observation->event = row->event;
    if (*text != '<')
        return read_number(reader, text, has_unit || strstr(row->event, "clock"),
                           &observation->value);
    observation->state = strstr(text, "counted") ? OBSERVED_NOT_COUNTED : OBSERVED_NOT_SUPPORTED;
    return true;
}

static bool read_match(const StatRowReader *reader, StatPattern pattern, const char *line,
                       StatRow *row)
{
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(reader->regexes[pattern], line, 0, &match))
        return false;
    g_autofree char *time = fetch(match, "time"), *cpu = fetch(match, "cpu");
    g_autofree char *value = fetch(match, "value"), *unit = fetch(match, "unit");
    g_autofree char *running = fetch(match, "running");

    stat_row_clear(row);
    row->event = fetch(match, "event");
    row->slice = *time || *cpu ? g_strconcat(time, " ", cpu, NULL) : NULL;
    row->observation = (Observation){
        .running = *running ? g_ascii_strtod(g_strdelimit(running, ",", '.'), NULL) / 100 : 1,
        .system_wide = *cpu,
    };
    return read_value(reader, value, *unit, row);
}

static const char *member(json_object *json, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(json, key));

    return text && g_utf8_validate(text, -1, NULL) ? text : "";
}

static bool read_json(const StatRowReader *reader, const char *line, StatRow *row)
{
    json_object *json = json_tokener_parse(line);
    const char *time = member(json, "interval"), *cpu = member(json, "cpu");
    const char *running = member(json, "pcnt-running");

    row->event = g_strdup(member(json, "event"));
    row->slice = *time || *cpu ? g_strconcat(time, " ", cpu, NULL) : NULL;
    row->observation = (Observation){ .running = *running ? g_ascii_strtod(running, NULL) / 100 : 1,
                                      .system_wide = *cpu };
    bool done = *row->event && !*member(json, "aggregate-number") && !*member(json, "thread") &&
                read_value(reader, member(json, "counter-value"), *member(json, "unit"), row);
    json_object_put(json);
    return done;
}

static bool read_event(const StatRowReader *reader, const char *line, StatRow *row)
{
    if (line[strspn(line, " \t")] == '{')
        return read_json(reader, line, row);
    return read_match(reader, PATTERN_PLAIN, line, row) ||
           read_match(reader, PATTERN_SEPARATED, line, row);
}

// A spreadsheet quotes the fields of -x.
static char *without_quotes(const char *line)
{
    GString *plain = g_string_new(line);

    if (!strchr(line, '{'))
        g_string_replace(plain, "\"", "", 0);
    return g_string_free(plain, false);
}

StatRow stat_row_read(const StatRowReader *reader, const char *line)
{
    g_autofree char *start = utf8_clip(line, SIZE_MAX, MAX_ROW_BYTES);
    g_autofree char *plain = without_quotes(start);
    StatRow row = { .kind = ROW_UNREADABLE };

    if (matches(reader, PATTERN_HEADING, plain))
        row.kind = ROW_HEADING;
    else if (matches(reader, PATTERN_COMMAND, plain))
        row.kind = ROW_COMMAND;
    else if (matches(reader, PATTERN_ELAPSED, plain))
        row.kind = ROW_ELAPSED;
    else if (matches(reader, PATTERN_REMARK, plain))
        row.kind = ROW_REMARK;
    else if (strlen(line) <= MAX_ROW_BYTES && read_event(reader, plain, &row) &&
             row.observation.running >= 0 && row.observation.running <= 1)
        row.kind = ROW_EVENT;
    if (row.kind == ROW_HEADING || row.kind == ROW_COMMAND)
        row.observation.system_wide = matches(reader, PATTERN_WIDE, plain);
    return row;
}

void stat_row_clear(StatRow *row)
{
    g_clear_pointer(&row->slice, g_free);
    g_clear_pointer(&row->event, g_free);
}
