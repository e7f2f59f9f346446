#include "import/listing/kind.h"

#define LEAST_INDENT 5 // less shows that the listing's spaces were squeezed

// What all of a section's undoubted instructions have in common.
typedef struct {
    guint count;
    bool have_addresses, have_bars;
    bool figures_lead, figures_trail; // in any of them
} RowLayout;

// objdump's ways to show bytes that it cannot decode. A row's text starts after the bracket.
static bool is_undecoded(const char *text)
{
    return g_str_has_prefix(text, "bad)") || g_str_has_prefix(text, ".byte");
}

// One word, then nothing or operands with a register or a constant among them.
static bool has_instruction_shape(const char *text)
{
    const char *operands = assemble_operand_text(text);
    size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._");

    if (is_undecoded(text))
        return true;
    return length && strchr(" ", text[length]) && !strpbrk(operands, "=\"") &&
           (!*operands || strpbrk(operands, "%$,["));
}

// It opens a block, or ends as a C statement does.
static bool is_statement(const Row *row)
{
    const char *comment = row->comment;

    return g_str_has_suffix(row->text, "{") ||
           (row->code.how != ASSEMBLED_FULLY && *row->text && *comment == ';' &&
            !g_ascii_isspace(comment[-1]) && !comment[1 + strspn(comment + 1, " \t")]);
}

static bool is_gap(const char *text)
{
    text += strspn(text, " \t:|[(<");
    return (g_str_has_prefix(text, "...") && !g_str_has_prefix(text, ".....")) ||
           g_str_has_prefix(text, "…") || g_str_has_prefix(text, "snip");
}

// The less that the text itself looks like an instruction, the more else the row needs.
RowKind kind_of_row(const Row *row, const char *line)
{
    AssembledHow how = row->code.how;
    bool is_placed = row->has_address || (row->has_bar && row->leading_count);

    if (!*row->text && row->printed.count)
        return ROW_BYTES;
    if (is_statement(row))
        return ROW_OTHER;
    if (how == ASSEMBLED_FULLY || how == ASSEMBLED_PREFIX ||
        (how != ASSEMBLED_NOTHING && is_placed && !strchr(row->text, '=')))
        return ROW_INSTRUCTION;
    if ((row->figure_count || row->has_address) && has_instruction_shape(row->text))
        return ROW_INSTRUCTION;
    return is_gap(line) || is_gap(row->text) ? ROW_GAP : ROW_OTHER;
}

static bool is_undoubted(const Row *row)
{
    return row->code.how == ASSEMBLED_FULLY && row->code.names_register;
}

static RowLayout layout_of(const Section *section)
{
    RowLayout layout = { .have_addresses = true, .have_bars = true };

    for (guint i = 0; i < section->entries->len; i++) {
        const Row *row = &section_entry(section, i)->row;

        if (!is_undoubted(row))
            continue;
        layout.count++;
        layout.have_addresses &= row->has_address;
        layout.have_bars &= row->has_bar;
        layout.figures_lead |= row->leading_count > 0;
        layout.figures_trail |= row->figure_count > row->leading_count;
    }
    return layout;
}

// An address that is all digits has been read as a figure so far.
static bool fits(const Row *row, const RowLayout *layout)
{
    bool only_trails = row->figure_count && !row->leading_count;

    if (!layout->count || row->has_address)
        return true;
    if (only_trails && layout->figures_lead && !layout->figures_trail)
        return false;
    return layout->have_bars ? row->has_bar : !layout->have_addresses || row->leading_count > 1;
}

// An unknown word is a mnemonic, perhaps of a newer CPU, only if more than its shape says so.
static bool has_evidence_of_code(const Row *row)
{
    return row->code.how != ASSEMBLED_NOTHING || row->code.names_register || row->printed.count ||
           is_undecoded(row->text) || g_str_equal(row->text, ROW_LOST_TEXT);
}

void kind_drop_prose(Section *section, GArray *strays)
{
    RowLayout layout = layout_of(section);
    guint kept = 0;

    for (guint i = 0; i < section->entries->len; i++) {
        const ListingEntry *entry = section_entry(section, i);

        if (is_undoubted(&entry->row) ||
            (has_evidence_of_code(&entry->row) && fits(&entry->row, &layout)))
            *section_entry(section, kept++) = *entry;
        else
            g_array_append_val(strays, entry->row);
    }
    g_array_set_size(section->entries, kept);
}

// That of every row with figures and of some without; else 0.
static uint32_t indent_of_code(const Section *section)
{
    uint32_t indent = 0;

    for (guint i = 0; i < section->entries->len; i++) {
        const Row *row = &section_entry(section, i)->row;

        if (row->figure_count && indent && row->indent != indent)
            return 0;
        indent = row->figure_count ? row->indent : indent;
    }
    for (guint i = 0; i < section->entries->len; i++) {
        const Row *row = &section_entry(section, i)->row;

        if (!row->figure_count && row->indent == indent)
            return indent;
    }
    return 0;
}

void kind_drop_indented_source(Section *section)
{
    uint32_t indent = indent_of_code(section);
    guint kept = 0;

    if (indent < LEAST_INDENT)
        return;
    for (guint i = 0; i < section->entries->len; i++) {
        const Row *row = &section_entry(section, i)->row;

        if (row->indent == indent || row->has_address || row->printed.count)
            *section_entry(section, kept++) = *section_entry(section, i);
    }
    g_array_set_size(section->entries, kept);
}
