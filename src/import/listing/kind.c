#include "import/listing/kind.h"

#define LEAST_INDENT 5 // less shows that the listing's spaces were squeezed

// One word, then nothing or operands with a register or a constant among them.
static bool has_instruction_shape(const char *text)
{
    const char *operands = assemble_operand_text(text);
    size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._");

    if (g_str_has_prefix(text, "bad)") || g_str_has_prefix(text, ".byte"))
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
