#include "import/listing/table.h"

#include "base/utf8.h"
#include "import/listing/figure.h"
#include "profile/event_kind.h"

#include <csv.h>

#define DELIMITERS "\t,;|"
#define UNIT_NAMES "^$|time|sample|percent|%|^(hits|count|self|cost|weight)$" // they name no event
#define NO_COLUMN UINT_MAX
#define MAX_QUOTED_BYTES 20

typedef enum { COLUMN_TEXT, COLUMN_ADDRESS, COLUMN_LINE, COLUMN_FIGURE, COLUMN_COUNT } TableColumn;

// Header cells, in lower case. Where several fit one column, the earliest row here wins.
static const struct {
    TableColumn column;
    const char *pattern;
} names[] = {
    { COLUMN_TEXT, "assembly" },       { COLUMN_TEXT, "disassembly" },
    { COLUMN_TEXT, "instruction" },    { COLUMN_TEXT, "asm" },
    { COLUMN_ADDRESS, "*address" },    { COLUMN_ADDRESS, "code location" },
    { COLUMN_LINE, "source line" },    { COLUMN_LINE, "line" },
    { COLUMN_FIGURE, "*time*self" },   { COLUMN_FIGURE, "*time*" },
    { COLUMN_FIGURE, "*clockticks*" }, { COLUMN_FIGURE, "*cpu_clk*" },
    { COLUMN_FIGURE, "*cycles" },      { COLUMN_FIGURE, "*samples*" },
    { COLUMN_FIGURE, "*percent*" },    { COLUMN_FIGURE, "*count*" },
    { COLUMN_FIGURE, "hits" },         { COLUMN_FIGURE, "*%*" },
};

typedef struct {
    char delimiter; // 0 until a header is seen
    guint columns[COLUMN_COUNT], width;
    const char *event;
} Header;

// Cells of the column of figures that hold something else, such as #DIV/0! or n/a.
typedef struct {
    uint32_t count, first_line;
    char *first_text;
} BadCells;

// Without the marks of Markdown's code and bold type.
static void add_cell(void *data, size_t length, void *cells)
{
    const char *text = data ?: "";

    for (; length > 1 && strchr("`*", *text) && text[length - 1] == *text; length -= 2)
        text++;
    g_ptr_array_add(cells, g_strstrip(g_strndup(text, length)));
}

static GPtrArray *split_cells(const char *line, char delimiter)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    struct csv_parser parser;

    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_parse(&parser, line, strlen(line), add_cell, NULL, cells);
    csv_fini(&parser, add_cell, NULL, cells);
    csv_free(&parser);
    return cells;
}

static guint find_column(const GPtrArray *cells, TableColumn column)
{
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        for (guint j = 0; names[i].column == column && j < cells->len; j++) {
            g_autofree char *name = g_ascii_strdown(cells->pdata[j], -1);

            if (g_pattern_match_simple(names[i].pattern, name))
                return j;
        }
    }
    return NO_COLUMN;
}

static bool read_header_cells(ListingText *text, const char *line, char delimiter, Header *header)
{
    g_autoptr(GPtrArray) cells = split_cells(line, delimiter);
    Header found = { .delimiter = delimiter, .width = cells->len };
    guint *figure = &found.columns[COLUMN_FIGURE];

    if (find_column(cells, COLUMN_TEXT) == NO_COLUMN)
        return false;
    for (TableColumn column = 0; column < COLUMN_COUNT; column++)
        found.columns[column] = find_column(cells, column);
    if (*figure == NO_COLUMN)
        *figure = found.columns[COLUMN_TEXT] + 1;
    if (*figure >= cells->len)
        return false;
    const char *name = cells->pdata[*figure];
    if (event_kind_of(name) != EVENT_OTHER ||
        !g_regex_match_simple(UNIT_NAMES, name, G_REGEX_CASELESS, 0))
        found.event = g_string_chunk_insert(text->strings, name);
    *header = found;
    return true;
}

static bool read_header(ListingText *text, const char *line, const GRegex *hint, Header *header)
{
    if (!g_regex_match(hint, line, 0, NULL))
        return false;
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++)
        if (read_header_cells(text, line, *delimiter, header))
            return true;
    return false;
}

static const char *cell_of(const GPtrArray *cells, const Header *header, TableColumn column)
{
    return header->columns[column] < cells->len ? cells->pdata[header->columns[column]] : "";
}

// Some locales put spaces between a number's thousands.
static char *without_spaces(const char *cell)
{
    GString *text = g_string_new(NULL);

    for (; *cell; cell++)
        if (*cell != ' ')
            g_string_append_c(text, *cell);
    return g_string_free(text, false);
}

// Where the text is not quoted, its own commas make too many cells.
static void rejoin_operands(GPtrArray *cells, const Header *header)
{
    guint first = header->columns[COLUMN_TEXT], surplus = cells->len - header->width;
    GString *text = g_string_new(cells->pdata[first]);

    for (guint i = 1; i <= surplus; i++)
        g_string_append_printf(text, ", %s", (char *)cells->pdata[first + i]);
    g_ptr_array_remove_range(cells, first, surplus + 1);
    g_ptr_array_insert(cells, (gint)first, g_string_free(text, false));
}

// Tools write zero as a blank or a dash, and Markdown has a rule of dashes under its header.
static const char *checked_figure(const char *cell, const Line *line, BadCells *bad)
{
    Figure figure;

    if (figure_parse(cell, &figure))
        return cell;
    if (cell[strspn(cell, "-:.")] && !bad->count++) {
        bad->first_line = line->number;
        bad->first_text = utf8_clip(cell, SIZE_MAX, MAX_QUOTED_BYTES);
    }
    return "";
}

// NULL if the line is no row of the table.
static char *flatten_by_header(const Line *line, const Header *header, BadCells *bad)
{
    g_autoptr(GPtrArray) cells = split_cells(line->text, header->delimiter);

    if (header->delimiter == ',' && cells->len > header->width && !strchr(line->text, '"'))
        rejoin_operands(cells, header);
    const char *address = cell_of(cells, header, COLUMN_ADDRESS);
    g_autofree char *figure = without_spaces(cell_of(cells, header, COLUMN_FIGURE));

    if (cells->len <= MAX(header->columns[COLUMN_TEXT], 1))
        return NULL;
    return g_strdup_printf("    %s : %s%s %s // :%s", checked_figure(figure, line, bad), address,
                           *address ? ":" : "", cell_of(cells, header, COLUMN_TEXT),
                           cell_of(cells, header, COLUMN_LINE));
}

// With no header, a row of CSV shows by its first cell: quoted, or an address.
static char *flatten_by_shape(const char *line, const GRegex *first_cell)
{
    g_autoptr(GMatchInfo) match = NULL;
    int end;

    if (!g_regex_match(first_cell, line, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, NULL, &end))
        return NULL;
    g_autoptr(GPtrArray) cells = split_cells(line, line[end - 1]);
    g_ptr_array_add(cells, NULL);
    return g_strjoinv("\t", (char **)cells->pdata);
}

static bool has_open_quote(const char *line)
{
    bool open = false;

    for (; *line; line++)
        open ^= *line == '"';
    return open;
}

// A quoted cell may hold a line break.
static void join_broken_cell(ListingText *text, Line *line, Line *next)
{
    if (!has_open_quote(line->text) || !has_open_quote(next->text))
        return;
    g_autofree char *both = g_strjoin(" ", line->text, next->text, NULL);
    line->text = g_string_chunk_insert(text->strings, both);
    *next->text = '\0';
}

const char *tables_flatten(ListingText *text, Profile *profile)
{
    g_autoptr(GRegex) hint = g_regex_new(
        "(?i)(assembly|instruction|asm)[\" ]*+([" DELIMITERS "]|$)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) first_cell =
        g_regex_new("^\\s*+(\"[^\"]*+\"[,;\t]|0x[[:xdigit:]]++[,;])", G_REGEX_RAW, 0, NULL);
    Header header = { 0 };
    BadCells bad = { 0 };

    for (guint i = 0; i < text->lines->len; i++) {
        Line *line = text_line(text, i);
        const char *event = header.event;

        if (header.delimiter && i + 1 < text->lines->len)
            join_broken_cell(text, line, line + 1);
        g_autofree char *flat = read_header(text, line->text, hint, &header) ? g_strdup("")
                                : header.delimiter ? flatten_by_header(line, &header, &bad)
                                                   : flatten_by_shape(line->text, first_cell);

        line->is_table_row = flat && header.delimiter;
        if (flat)
            line->text = g_string_chunk_insert(text->strings, flat);
        if (event && header.event && !g_str_equal(event, header.event))
            profile_warn(profile,
                         "Tables of '%s' and of '%s' are added up as if they measured the same. "
                         "Give them one at a time.",
                         event, header.event);
    }
    if (bad.count)
        profile_warn(
            profile,
            "Cells that are not numbers count as no samples: %u, the first on line %u (`%s`).",
            bad.count, bad.first_line, bad.first_text);
    g_free(bad.first_text);
    return header.event;
}
