#include "import/listing/row.h"

#include "import/listing/kind.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define TAB_POSITIONS 1000 // a figure in a later field comes after any in an earlier one
#define TRAILING_POSITIONS (1u << 30)
#define WIDE_GAP "            " // more than any tool puts after a mnemonic

// What a lenient scan passed over, apart from cells between bars. It passes over only one.
typedef enum {
    STRAY_NONE,
    STRAY_SEPARATOR, // one character, such as a bar that came out as a letter
    STRAY_WORD,      // a column that some option of the tool adds
} Stray;

typedef struct {
    Row *row;
    GStringChunk *strings;
    Assembler *assembler;
    const char *line, *at;
    const char *margin; // the bar, or else the start of the line
    const char *code;   // the bytes, or NULL
    uint32_t tabs;
    Figure maybe_byte; // a lone printed byte, if it could also be a count
    bool is_lenient;   // it passes over text that is no known part of a row
    Stray stray;
} RowScanner;

// Arrows, box lines and geometric shapes: U+2180 to U+2BFF.
static bool is_drawing(const char *at)
{
    return (uint8_t)at[0] == 0xe2 && (uint8_t)at[1] >= 0x86 && (uint8_t)at[1] <= 0xaf;
}

static bool ends_cell(const char *at)
{
    return !*at || strchr(" \t|:", *at) || is_drawing(at);
}

// Columns of figures line up on the right, or are counted by tabs.
static void add_figure(RowScanner *reader, Figure figure, const char *end, bool trailing)
{
    Row *row = reader->row;

    if (row->figure_count == ROW_MAX_FIGURES)
        return;
    figure.position = reader->tabs ? reader->tabs * TAB_POSITIONS : (uint32_t)(end - reader->line);
    figure.position += trailing ? TRAILING_POSITIONS : 0;
    row->figures[row->figure_count++] = figure;
    row->leading_count += !trailing;
}

// A bar that opens a line, or that follows the address, has no figures to close.
static bool is_bar(const RowScanner *reader)
{
    const char *at = reader->at;

    if (*at != ':' && *at != '|' && !g_str_has_prefix(at, "│"))
        return false;
    return !reader->row->has_address && (reader->row->figure_count || at - reader->line > 3);
}

// gdb's `<main+12>:`, which may nest.
static const char *skip_symbol(const char *at)
{
    for (unsigned depth = 0; *at; at++) {
        depth += *at == '<';
        if (*at == '>' && !--depth)
            return at + 1;
    }
    return at;
}

static bool read_mark(RowScanner *reader)
{
    const char *at = reader->at;

    if (!*at || g_ascii_isalnum(*at) || strchr("_#;/{}\"", *at) ||
        (*at == '.' && !ends_cell(at + 1)))
        return false;
    if (*at == '.') // pprof's zero
        add_figure(reader, (Figure){ 0 }, at + 1, false);
    if (!reader->row->has_bar && is_bar(reader)) {
        reader->row->has_bar = true;
        reader->margin = at;
    }
    reader->tabs += *at == '\t';
    bool opens_symbol = *at == '<' && reader->row->has_address && !strchr("-= ", at[1]);
    reader->at = opens_symbol ? skip_symbol(at) : g_utf8_next_char(at);
    return true;
}

// Without a colon or 0x, an address must look like no count, byte or mnemonic.
static bool is_bare_address(const RowScanner *reader, const char *digits, size_t length)
{
    size_t decimal = strspn(digits, "0123456789");

    if (decimal >= length)
        return length >= 4 && (reader->row->has_bar || digits[0] == '0');
    return length >= 3 && (strcspn(digits, "0123456789") < length || length >= 6);
}

static bool read_address(RowScanner *reader)
{
    bool marked = g_ascii_strncasecmp(reader->at, "0x", 2) == 0;
    const char *digits = reader->at + (marked ? 2 : 0);
    size_t length = strspn(digits, HEX_DIGITS);
    bool colon = digits[length] == ':' && digits[length + 1] != ':';

    if (!length || length > 16 || !ends_cell(digits + length) || reader->row->has_address ||
        !(marked || colon || is_bare_address(reader, digits, length)))
        return false;
    reader->row->has_address = true;
    reader->row->address = g_ascii_strtoull(digits, NULL, 16);
    reader->at = digits + length + colon;
    return true;
}

static bool is_byte(const char *at)
{
    return g_ascii_isxdigit(at[0]) && g_ascii_isxdigit(at[1]) && strchr(" \t", at[2]);
}

// Bytes are single-spaced, and the last thing before the instruction.
static bool read_bytes(RowScanner *reader)
{
    RowBytes printed = { 0 };
    const char *end = reader->at;
    Figure figure;

    for (const char *at = end; printed.count < INSN_MAX_BYTES && is_byte(at); at += 3) {
        printed.bytes[printed.count++] = (uint8_t)g_ascii_strtoull(at, NULL, 16);
        end = at + 2;
        if (*end != ' ')
            break;
    }
    const char *next = end + strspn(end, " \t");
    if (!printed.count || is_byte(next) || (*next && !g_ascii_isalpha(*next)))
        return false;
    if (printed.count == 1 && !reader->row->has_bar && figure_parse(reader->at, &figure)) {
        if (*next && !assembler_knows(reader->assembler, next))
            return false;
        reader->maybe_byte = figure;
        reader->maybe_byte.position = (uint32_t)(end - reader->line);
    }
    reader->row->printed = printed;
    reader->code = reader->at;
    reader->at = end;
    return true;
}

static bool read_figure(RowScanner *reader)
{
    Figure figure;
    const char *end = figure_parse(reader->at, &figure);

    if (!end)
        return false;
    if (!reader->row->has_bar)
        add_figure(reader, figure, end, false);
    else if (figure.kind == FIGURE_WHOLE && figure.value < UINT32_MAX)
        reader->row->source_line = (uint32_t)figure.value;
    reader->at = end;
    return true;
}

static bool read_label(RowScanner *reader)
{
    size_t length = strcspn(reader->at, " \t");

    if (length < 2 || reader->at[length - 1] != ':' || reader->row->label ||
        strchr("#;/", *reader->at))
        return false;
    reader->row->label = g_string_chunk_insert_len(reader->strings, reader->at, (gssize)length - 1);
    reader->at += length;
    return true;
}

// A number after the bar is a line number when source follows it, and perf prints those with
// two digits more often than it prints one byte.
static bool starts_source(const RowScanner *reader)
{
    const char *at = reader->at;

    return reader->row->has_bar && !reader->row->has_address && is_byte(at) &&
           g_ascii_isdigit(at[0]) && g_ascii_isdigit(at[1]) && !is_byte(at + 3);
}

// perf's TUI prints the column's title in the first row, if that has no samples.
static const char *skip_title(const char *line)
{
    const char *word = line + strspn(line, " "),
               *end = word + strspn(word, G_CSET_A_2_Z G_CSET_a_2_z);

    return g_str_has_prefix(end + strspn(end, " "), "│") ? end : line;
}

// A cell of an unknown column, such as perf's branch counters: `|AB  |`.
static bool skip_cell(RowScanner *reader)
{
    const char *at = reader->at, *end = at + strcspn(at, " \t|");

    if (at == reader->line || at[-1] != '|' || end == at || end[strspn(end, " ")] != '|')
        return false;
    reader->at = end;
    return true;
}

static bool skip_stray(RowScanner *reader)
{
    const char *at = reader->at;

    if (!*at || reader->stray ||
        (reader->row->figure_count && assembler_knows(reader->assembler, at)))
        return false;
    size_t length = strchr(";#\"", *at) ? 1 : strcspn(at, " \t");
    reader->stray = length == 1 ? STRAY_SEPARATOR : STRAY_WORD;
    reader->at += length;
    return true;
}

static bool read_leading_part(RowScanner *reader)
{
    return read_mark(reader) || read_address(reader) ||
           (!starts_source(reader) && read_bytes(reader)) || read_figure(reader) ||
           read_label(reader) || (reader->is_lenient && (skip_cell(reader) || skip_stray(reader)));
}

// The TUI's scroll bar, in whatever encoding: one word of signs, far out at the end.
static bool is_scroll_bar(const char *at)
{
    if (!g_str_has_prefix(at, WIDE_GAP) || at[strlen(WIDE_GAP)] == ' ')
        return false;
    for (at += strlen(WIDE_GAP); *at & 0x80 || *at == '?';)
        at++;
    return !*at;
}

static bool starts_comment(const char *text, const char *at)
{
    static const char *const starts[] = { "#", "//", "/*", "<=", "<-", "<<<", "|", " : ", "!" };
    bool after_space = at == text || at[-1] == ' ' || at[-1] == '\t' || *at == ' ';

    if (*at == ';') // not Go's `REP; MOVSQ`
        return after_space || g_ascii_strncasecmp(text, "rep", 3) != 0 || at - text > 5;
    for (size_t i = 0; after_space && i < G_N_ELEMENTS(starts); i++)
        if (*at == *starts[i] && strncmp(at, starts[i], strlen(starts[i])) == 0)
            return true;
    return is_drawing(at) || is_scroll_bar(at);
}

// A whole number is an operand unless it stands apart.
static bool stands_apart(const RowScanner *reader, const char *operands, const char *at)
{
    if (at > operands)
        return at[-1] == '\t' || (at[-2] == ' ' && at[-3] != ',');
    // Straight after the mnemonic: in a table, or in a column that is far out.
    return at[-1] == '\t'
               ? strchr(at, '\t') || (reader->row->has_address && reader->tabs > 1 &&
                                      (!reader->row->printed.count || reader->maybe_byte.position))
               : g_strstr_len(reader->at, at - reader->at, WIDE_GAP) != NULL;
}

static bool starts_figures(const RowScanner *reader, const char *operands, const char *at)
{
    Figure figure;

    return g_ascii_isspace(at[-1]) && figure_parse(at, &figure) &&
           (stands_apart(reader, operands, at) || (figure.kind != FIGURE_WHOLE && at[-2] != ','));
}

// Reads from `start`, but counts the tabs within the instruction too.
static void read_trailing_figures(RowScanner *reader, const char *start)
{
    for (const char *at = reader->at; *at && !starts_comment(reader->at, at);) {
        Figure figure;
        bool may_start = at >= start && g_ascii_isspace(at[-1]);
        const char *end = may_start ? figure_parse(at, &figure) : NULL;

        if (end)
            add_figure(reader, figure, end, true);
        reader->tabs += *at == '\t';
        at = end ?: at + 1;
    }
}

// Squeezes white space, and drops the marks that point at or stress an instruction.
static const char *copy_instruction(const RowScanner *reader, const char *end)
{
    char *text = g_string_chunk_insert_len(reader->strings, reader->at, end - reader->at),
         *to = text;

    for (char *at = text; reader->is_lenient && *at && *at != '<'; at++)
        if (*at & 0x80 || strchr("\\|!?\"", *at)) // no x86 syntax has these
            *at = ' ';
    for (const char *from = text; *from; from++)
        if (!g_ascii_isspace(*from) || !g_ascii_isspace(from[1]))
            *to++ = (char)(*from == '\t' ? ' ' : *from);
    while (to > text &&
           (strchr(" *`", to[-1]) || (to[-1] == '>' && to - text > 1 && to[-2] == ' ')))
        to--;
    *to = '\0';
    return text;
}

// People who retype a listing put its percentages in comments.
static void read_figure_in_comment(RowScanner *reader, const char *comment)
{
    Figure figure;
    const char *end = figure_parse(comment + strspn(comment, ";#/*<=- \t"), &figure);

    if (end && end[-1] == '%' && *reader->row->text && !reader->row->figure_count)
        add_figure(reader, figure, end, true);
}

static void read_instruction(RowScanner *reader)
{
    const char *operands = assemble_operand_text(reader->at), *end = reader->at;

    for (; *end && !starts_comment(reader->at, end); end++) {
        if (end >= operands && end - reader->at > 2 && g_ascii_isdigit(*end) &&
            starts_figures(reader, operands, end)) {
            read_trailing_figures(reader, end);
            break;
        }
    }
    reader->row->text = copy_instruction(reader, end);
    reader->row->comment = end;
    read_figure_in_comment(reader, end);
    reader->row->code = assemble(reader->assembler, reader->row->text);
}

static void settle_lone_byte(RowScanner *reader)
{
    Row *row = reader->row;

    if (!reader->maybe_byte.position || (!*row->text && row->has_address) ||
        (row->code.length == 1 && row->code.bytes[0] == row->printed.bytes[0]))
        return;
    row->printed.count = 0;
    reader->code = NULL;
    if (row->figure_count == row->leading_count)
        add_figure(reader, reader->maybe_byte, reader->line + reader->maybe_byte.position, false);
    else
        row->source_line = (uint32_t)reader->maybe_byte.value;
}

static void scan(RowScanner *reader)
{
    Row *row = reader->row;

    while (read_leading_part(reader))
        continue;
    read_instruction(reader);
    settle_lone_byte(reader);
    row->indent = (uint32_t)g_utf8_pointer_to_offset(reader->margin, reader->code ?: reader->at);
    row->kind = kind_of_row(row, reader->line);
    if (row->kind == ROW_OTHER)
        row->text = reader->at;
}

// The more that was passed over, the more the rest must look like a row, and not like source or a
// commented-out instruction.
static bool is_convincing(const RowScanner *reader)
{
    const Row *row = reader->row;
    bool is_placed = row->has_bar || row->has_address;

    if (row->kind != ROW_INSTRUCTION || row->code.how != ASSEMBLED_FULLY)
        return false;
    if (reader->stray == STRAY_WORD)
        return row->leading_count && is_placed;
    return row->leading_count || (reader->stray ? row->has_address : is_placed);
}

// A row that does not assemble as it stands is scanned again, leniently.
Row row_read(ListingText *text, const Line *line, Assembler *assembler)
{
    Row row = { .line = line->number }, retried = row;
    RowScanner strict = { &row,
                          text->strings,
                          assembler,
                          .line = line->text,
                          .at = skip_title(line->text),
                          .margin = line->text };
    RowScanner lenient = strict;

    scan(&strict);
    if (row.code.how == ASSEMBLED_FULLY)
        return row;
    lenient.row = &retried;
    lenient.is_lenient = true;
    scan(&lenient);
    return is_convincing(&lenient) ? retried : row;
}

bool row_has_samples(const Row *row)
{
    for (size_t i = 0; i < row->figure_count; i++)
        if (row->figures[i].value > 0)
            return true;
    return false;
}

void row_drop_leading_figure(Row *row)
{
    row->figure_count--;
    for (size_t i = --row->leading_count; i < row->figure_count; i++)
        row->figures[i] = row->figures[i + 1];
    row->figures[row->figure_count] = (Figure){ 0 };
}
