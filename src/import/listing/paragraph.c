#include "import/listing/paragraph.h"

#include "import/listing/figure.h"

#define SPACES " \t\n"
#define LONG_ADDRESS_DIGITS 6

typedef enum {
    // These can open a row.
    WORD_FIGURE, // a fraction, or a count that is no operand
    WORD_BAR,
    WORD_ADDRESS, // with its colon

    WORD_MAY_LEAD, // it may come between one of those and the mnemonic
    WORD_OTHER,
} WordKind;

typedef struct {
    const char *text;
    Assembler *assembler;
    GArray *cuts; // size_t: where a row may start; or NULL
    size_t cut_count;
    size_t row_count; // the cuts that lead up to a mnemonic
    bool has_counts;  // rows start with a count and a percentage, as opannotate's do
    bool leading;     // the words since the last cut could all come before a mnemonic
    bool has_address; // among those
    bool has_prose;   // words came before the first cut
    bool after_colon; // the previous word ends in one, so a number is its value
    WordKind previous;
} Finder;

static bool is_bar(const char *word)
{
    return *word == ':' || *word == '|' || g_str_has_prefix(word, "│");
}

static bool is_percentage(const char *word)
{
    Figure figure;

    return figure_parse(word, &figure) && figure.kind == FIGURE_FRACTION;
}

// The first row shows whether rows start with a count. If not, a number is the last one's operand.
static bool is_count(const Finder *finder, const char *next)
{
    bool precedes_row = is_percentage(next) || is_bar(next) || g_str_has_prefix(next, "0x");

    if (finder->after_colon || (finder->leading && finder->has_address)) // or it is a byte
        return false;
    return (*next == '(' && is_percentage(next + 1)) ||
           (precedes_row && (finder->has_counts || !finder->row_count));
}

static WordKind kind_of(Finder *finder, const char *word, size_t length)
{
    size_t prefix = g_str_has_prefix(word, "0x") ? 2 : 0;
    size_t hex = prefix + strspn(word + prefix, "0123456789abcdefABCDEF");
    Figure figure;

    if (figure_parse(word, &figure) == word + length) {
        bool counts = figure.kind == FIGURE_WHOLE &&
                      is_count(finder, word + length + strspn(word + length, SPACES));

        finder->has_counts |= counts && !finder->row_count;
        return figure.kind != FIGURE_WHOLE || counts ? WORD_FIGURE : WORD_MAY_LEAD;
    }
    if (is_bar(word))
        return WORD_BAR;
    if (hex && word[hex] == ':' && hex + 1 == length)
        return WORD_ADDRESS;
    bool is_hex = hex == length && (length == 2 || length >= LONG_ADDRESS_DIGITS);
    return !g_ascii_isalnum(*word) || is_hex ? WORD_MAY_LEAD : WORD_OTHER;
}

// The TUI draws its arrows right up to the mnemonic.
static bool is_mnemonic(const Finder *finder, const char *word, WordKind kind)
{
    const char *start = word;

    while (*start & 0x80)
        start++;
    return (kind == WORD_OTHER || (start > word && g_ascii_isalpha(*start))) &&
           assembler_knows(finder->assembler, start);
}

// A row with no mnemonic, such as the rest of some bytes, ends where its parts start again.
static void take_word(Finder *finder, const char *word, size_t length)
{
    WordKind kind = kind_of(finder, word, length);
    bool starts_again = (kind == WORD_FIGURE && finder->previous != WORD_FIGURE) ||
                        (kind == WORD_ADDRESS && finder->has_address);

    if (kind < WORD_MAY_LEAD && (!finder->leading || starts_again)) {
        if (finder->cuts)
            g_array_append_val(finder->cuts, (size_t){ (size_t)(word - finder->text) });
        finder->cut_count++;
        finder->leading = true;
        finder->has_address = false;
    }
    bool ends_lead = finder->leading && is_mnemonic(finder, word, kind);
    finder->row_count += ends_lead;
    finder->leading &= !ends_lead && kind != WORD_OTHER;
    finder->has_address |= kind == WORD_ADDRESS;
    finder->has_prose |= !finder->cut_count && kind == WORD_OTHER && !is_percentage(word);
    finder->after_colon = kind != WORD_BAR && word[length - 1] == ':';
    finder->previous = kind;
}

// `cuts`, unless NULL, gets the offset of every row.
static Finder find_rows(const char *text, Assembler *assembler, GArray *cuts)
{
    Finder finder = { text, assembler, cuts, .previous = WORD_OTHER };

    for (const char *word = text + strspn(text, SPACES); *word; word += strspn(word, SPACES)) {
        size_t length = strcspn(word, SPACES);

        take_word(&finder, word, length);
        word += length;
    }
    return finder;
}

// Wrapping squeezes spaces.
static bool may_be_wrapped(const char *line)
{
    return !strstr(line, "  ") && !strchr(line, '\t');
}

// Rows start in the middle of lines. One such line in a long listing is more likely a remark.
static bool is_joined(const Line *lines, size_t count, Assembler *assembler)
{
    size_t inside = 0, with_rows = 0;

    for (size_t i = 0; i < count; i++) {
        Finder found = find_rows(lines[i].text, assembler, NULL);

        inside += found.row_count
                      ? found.row_count - !(found.has_prose && may_be_wrapped(lines[i].text))
                      : 0;
        inside += found.row_count && found.leading && found.has_address; // it ends in the next one
        with_rows += found.row_count > 0;
    }
    return with_rows && 4 * inside >= with_rows;
}

// Mail quoting that was joined in with the rows.
static void blank_quoting(char *text)
{
    for (char *at = text; (at = strstr(at, " > ")); at++)
        at[1] = ' ';
}

static bool split(ListingText *text, const Line *lines, size_t count, Assembler *assembler,
                  GError **error)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(size_t));
    size_t start = 0, line = 0, line_end = strlen(lines[0].text);

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(joined, "%s ", lines[i].text);
    blank_quoting(joined->str);
    find_rows(joined->str, assembler, offsets);
    g_array_append_val(offsets, joined->len);
    for (guint i = 0; i < offsets->len; start = g_array_index(offsets, size_t, i++)) {
        while (start > line_end)
            line_end += 1 + strlen(lines[++line].text);
        if (!text_add_line(text, joined->str + start, g_array_index(offsets, size_t, i) - start,
                           lines[line].number, error))
            return false;
    }
    return true;
}

bool paragraphs_split(ListingText *text, Assembler *assembler, GError **error)
{
    g_autoptr(GArray) old = text->lines;

    text->lines = g_array_new(false, false, sizeof(Line));
    for (guint start = 0, count; start < old->len; start += count) {
        const Line *lines = &g_array_index(old, Line, start);

        for (count = 1; start + count < old->len && !text_is_blank(lines[count].text);)
            count++;
        if (!is_joined(lines, count, assembler))
            g_array_append_vals(text->lines, lines, count);
        else if (!split(text, lines, count, assembler, error))
            return false;
    }
    return true;
}

static bool is_unfinished(const Row *row)
{
    bool lacks_target = g_ascii_tolower(*row->text) == 'j' && !*assemble_operand_text(row->text);

    return (row->has_address || (row->figure_count && row->has_bar)) && !*row->comment &&
           (!*row->text || row->code.how == ASSEMBLED_MNEMONIC || lacks_target);
}

// Only a jump's target may read as an address.
static bool continues(const Row *row, const Row *rest)
{
    if (rest->has_bar || rest->figure_count || (*row->text && rest->kind == ROW_INSTRUCTION))
        return false;
    return rest->has_address ? *row->text && !*rest->text : row->code.how != ASSEMBLED_FULLY;
}

Row paragraphs_read_row(ListingText *text, guint *index, Assembler *assembler)
{
    const Line *line = text_line(text, *index), *next = line + 1;
    Row row = row_read(text, line, assembler);

    if (*index + 1 == text->lines->len || !is_unfinished(&row))
        return row;
    Row rest = row_read(text, next, assembler);
    if (!continues(&row, &rest))
        return row;

    g_autofree char *both = g_strjoin(" ", line->text, next->text, NULL);
    Line joined = { g_string_chunk_insert(text->strings, both),
                    .number = *row.text ? line->number : next->number };
    Row whole = row_read(text, &joined, assembler);
    *index += whole.code.how == ASSEMBLED_FULLY;
    return whole.code.how == ASSEMBLED_FULLY ? whole : row;
}
