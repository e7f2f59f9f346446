#include "import/listing/scanner.h"

#define TAB_POSITIONS 1000 // a figure in a later field comes after any in an earlier one
#define TRAILING_POSITIONS (1u << 30)
#define WIDE_GAP "            " // more than any tool puts after a mnemonic

// Columns of figures line up on the right, or are counted by tabs.
void scanner_add_figure(RowScanner *reader, Figure figure, const char *end, bool trailing)
{
    Row *row = reader->row;

    if (row->figure_count == ROW_MAX_FIGURES)
        return;
    figure.position = reader->tabs ? reader->tabs * TAB_POSITIONS : (uint32_t)(end - reader->line);
    figure.position += trailing ? TRAILING_POSITIONS : 0;
    row->figures[row->figure_count++] = figure;
    row->leading_count += !trailing;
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
    return scanner_is_drawing(at) || is_scroll_bar(at);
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
            scanner_add_figure(reader, figure, end, true);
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
        scanner_add_figure(reader, figure, end, true);
}

void scanner_read_instruction(RowScanner *reader)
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
