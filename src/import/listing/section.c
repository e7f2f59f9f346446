#include "import/listing/section.h"

#include "base/compare.h"
#include "import/listing/address.h"
#include "import/listing/column.h"
#include "import/listing/heading.h"
#include "import/listing/kind.h"
#include "import/listing/paragraph.h"

#define OBJDUMP_ROW_BYTES 7

typedef struct {
    ListingText *text;
    Assembler *assembler;
    HeadingReader *headings;
    GArray *sections;
    Section section;   // the one being read
    ListingEntry next; // what earlier lines have said about the next instruction
    bool in_source;    // the previous row was source
    bool in_columns;   // the latest event came from a list of columns
    GArray *strays;    // Row: those of this section that have samples and no instruction
    LostRows *lost;
} SectionReader;

static void clear_section(void *section)
{
    g_array_unref(((Section *)section)->entries);
}

static ListingEntry *last_entry(const SectionReader *reader)
{
    guint count = reader->section.entries->len;

    return count ? section_entry(&reader->section, count - 1) : NULL;
}

// A percentage in a line of source, as in `i * 7 % n`, is not in a column of samples.
static bool is_in_columns(const Row *row, bool figures_lead)
{
    return row_has_samples(row) && (row->leading_count || !figures_lead);
}

void lost_rows_add(LostRows *lost, const Row *row)
{
    if (!lost->count++ || row->line < lost->first_line) {
        lost->first_line = row->line;
        lost->first_text = row->text;
    }
}

static int compare_lines(const void *a, const void *b)
{
    return compare_ids(((const Row *)a)->line, ((const Row *)b)->line);
}

// Figures well before or after the instructions belong to some other table. A row of source may
// repeat its first instruction's address and carry a sum. A lost row leaves a gap, since what ran
// there is unknown.
static void count_lost_rows(SectionReader *reader)
{
    g_autoptr(GHashTable) addresses = g_hash_table_new(g_int64_hash, g_int64_equal);
    const Section *section = &reader->section;
    bool figures_lead = false;

    for (guint i = 0; i < section->entries->len; i++) {
        g_hash_table_add(addresses, &section_entry(section, i)->row.address);
        figures_lead |= section_entry(section, i)->row.leading_count > 0;
    }
    g_array_sort(reader->strays, compare_lines);
    for (guint i = 0, next = 0; i < reader->strays->len; i++) {
        const Row *row = &g_array_index(reader->strays, Row, i);
        bool is_near = row->line + 1 >= section_entry(section, 0)->row.line &&
                       row->line <= last_entry(reader)->row.line + 1;
        bool is_lost =
            row->has_address ? !g_hash_table_contains(addresses, &row->address) : is_near;

        if (!is_lost || !is_in_columns(row, figures_lead))
            continue;
        lost_rows_add(reader->lost, row);
        while (next < section->entries->len && section_entry(section, next)->row.line < row->line)
            next++;
        if (next < section->entries->len)
            section_entry(section, next)->after_gap = true;
    }
}

static void end_section(SectionReader *reader)
{
    Section *section = &reader->section;

    kind_drop_prose(section, reader->strays);
    for (guint i = 0; !section->entries->len && i < reader->strays->len; i++) {
        const Row *row = &g_array_index(reader->strays, Row, i);

        if (row->kind == ROW_INSTRUCTION && row->leading_count && row_has_samples(row))
            lost_rows_add(reader->lost, row);
    }
    if (section->entries->len) {
        kind_drop_indented_source(section);
        columns_take_line_numbers(section, reader->strays);
        count_lost_rows(reader);
        addresses_settle(section);
        g_array_append_val(reader->sections, *section);
        section->entries = g_array_new(false, false, sizeof(ListingEntry));
        section->function = section->start = NULL;
        section->is_whole = reader->in_columns = false;
    }
    // What stands above a heading, such as a tool's banner, is no source of the code below it.
    reader->next = (ListingEntry){ 0 };
    reader->in_source = false;
    g_array_set_size(reader->strays, 0);
}

static void add_column_event(SectionReader *reader, const char *name)
{
    const char *earlier = reader->in_columns ? reader->section.events : NULL;

    if (earlier && strlen(earlier) > ROW_MAX_FIGURES * UINT8_MAX)
        return;
    g_autofree char *events = earlier ? g_strjoin(",", earlier, name, NULL) : g_strdup(name);
    reader->section.events = g_string_chunk_insert_const(reader->text->strings, events);
    reader->in_columns = true;
}

static void take_place(ListingEntry *entry, const Heading *heading)
{
    entry->file = heading->facts[FACT_FILE] ?: entry->file;
    entry->row.source_line = (uint32_t)g_ascii_strtoull(heading->facts[FACT_LINE], NULL, 10);
}

static void take_heading(SectionReader *reader, const Heading *heading)
{
    const char *const *facts = heading->facts;
    Section *section = &reader->section;

    if (facts[FACT_LINE]) {
        take_place(&reader->next, heading);
        reader->in_source = true;
        return;
    }
    end_section(reader);
    section->function = facts[FACT_FUNCTION] ?: section->function;
    section->start = facts[FACT_START] ?: section->start;
    section->object = facts[FACT_OBJECT] ?: section->object;
    section->events = facts[FACT_EVENTS] ?: section->events;
    section->is_whole |= facts[FACT_START] || facts[FACT_WHOLE];
    section->has_periods |= facts[FACT_TOTAL] != NULL;
    section->has_cumulative |= facts[FACT_CUMULATIVE] != NULL;
    section->is_global |= facts[FACT_GLOBAL] != NULL;
    if (facts[FACT_OBJECT] || facts[FACT_EVENTS]) {
        section->samples = g_ascii_strtoull(facts[FACT_SAMPLES] ?: "", NULL, 10);
        section->part++;
    }
    if (facts[FACT_COLUMN_EVENT])
        add_column_event(reader, facts[FACT_COLUMN_EVENT]);
}

// perf shows a line of source after some that precede it, and numbers them all from that line.
static void take_source(SectionReader *reader, const Row *row)
{
    bool is_alone = !row->text[strspn(row->text, " \t")];

    if (row->label && is_alone && !g_str_has_suffix(row->label, ")")) {
        reader->next.row.label = row->label;
    } else if (row->has_address && is_alone) {
        reader->next.row.has_address = true;
        reader->next.row.address = row->address;
    } else if (!is_alone && (row->source_line || reader->in_source)) {
        if (!reader->in_source)
            reader->next.row.source_line = row->source_line;
        reader->next.source = row->text + (g_str_has_prefix(row->text, "; ") ? 2 : 0); // LLVM
        reader->in_source = true;
    }
}

static void add_bytes(ListingEntry *entry, const RowBytes *more)
{
    RowBytes *printed = &entry->row.printed;

    for (size_t i = 0; i < more->count && printed->count < INSN_MAX_BYTES; i++)
        printed->bytes[printed->count++] = more->bytes[i];
}

static void add_instruction(SectionReader *reader, const Row *row)
{
    ListingEntry *next = &reader->next, entry = *next;
    Heading place = heading_of_comment(reader->headings, row->comment);

    entry.row = *row;
    entry.row.label = row->label ?: next->row.label;
    entry.row.source_line = next->row.source_line;
    if (next->row.has_address && !row->has_address) {
        entry.row.has_address = true;
        entry.row.address = next->row.address;
    }
    if (place.facts[FACT_LINE])
        take_place(&entry, &place);
    if (entry.row.source_line != next->row.source_line)
        entry.source = NULL;
    g_array_append_val(reader->section.entries, entry);
    *next = (ListingEntry){ .row.source_line = entry.row.source_line, .file = entry.file };
    reader->in_source = false;
}

// Returns false unless the previous row was a prefix, which `row` completes.
static bool complete_prefix(SectionReader *reader, const Row *row)
{
    ListingEntry *last = last_entry(reader);

    if (!last || last->row.code.how != ASSEMBLED_PREFIX || row->code.how == ASSEMBLED_PREFIX ||
        row_has_samples(row))
        return false;
    g_autofree char *text = g_strjoin(" ", last->row.text, row->text, NULL);
    last->row.text = g_string_chunk_insert(reader->text->strings, text);
    last->row.code = assemble(reader->assembler, text);
    add_bytes(last, &row->printed);
    return true;
}

// An unknown word is taken for a mnemonic only beside other instructions.
static bool is_instruction(const SectionReader *reader, const Row *row)
{
    const ListingEntry *last = last_entry(reader);

    return row->kind == ROW_INSTRUCTION &&
           (row->code.how != ASSEMBLED_NOTHING || row->has_address || strchr(row->text, ',') ||
            (last && last->row.line + 1 >= row->line));
}

// Its samples still say where the time landed.
static bool has_lost_its_text(const SectionReader *reader, const Row *row)
{
    const ListingEntry *last = last_entry(reader);

    return !*row->text && row->has_bar && row_has_samples(row) && last &&
           last->row.line + 1 == row->line;
}

// The eighth byte of an instruction, alone on its row, reads as a count.
static bool take_last_byte(const SectionReader *reader, const Line *line)
{
    ListingEntry *last = last_entry(reader);
    const char *at = line->text + strspn(line->text, " ");

    if (!last || last->row.printed.count != OBJDUMP_ROW_BYTES || strspn(at, G_CSET_DIGITS) != 2 ||
        at[2 + strspn(at + 2, " ")])
        return false;
    add_bytes(last, &(RowBytes){ 1, { (uint8_t)g_ascii_strtoull(at, NULL, 16) } });
    return true;
}

static void take_row(SectionReader *reader, const Line *line, Row row)
{
    Heading heading;

    reader->section.has_periods |=
        row.has_bar && g_str_has_prefix(line->text + strspn(line->text, " "), "Period");
    if (row.code.how != ASSEMBLED_FULLY && heading_read(reader->headings, line->text, &heading)) {
        take_heading(reader, &heading);
    } else if (is_instruction(reader, &row)) {
        reader->section.is_table = line->is_table_row;
        if (!complete_prefix(reader, &row))
            add_instruction(reader, &row);
    } else if (row.kind == ROW_GAP) {
        reader->next = (ListingEntry){ .after_gap = true };
    } else if (has_lost_its_text(reader, &row)) {
        row.text = ROW_LOST_TEXT;
        add_instruction(reader, &row);
    } else if (row_has_samples(&row)) {
        if (!take_last_byte(reader, line))
            g_array_append_val(reader->strays, row);
    } else if (row.kind == ROW_BYTES && last_entry(reader)) {
        add_bytes(last_entry(reader), &row.printed);
    } else {
        take_source(reader, &row);
    }
}

GArray *sections_read(ListingText *text, Assembler *assembler, const char *events, LostRows *lost)
{
    g_autoptr(HeadingReader) headings = heading_reader_new(text->strings);
    g_autoptr(GArray) strays = g_array_new(false, false, sizeof(Row));
    SectionReader reader = { text,
                             assembler,
                             headings,
                             g_array_new(false, false, sizeof(Section)),
                             .section = { .events = events,
                                          .has_periods = events != NULL,
                                          .entries =
                                              g_array_new(false, false, sizeof(ListingEntry)) },
                             .strays = strays,
                             .lost = lost };

    g_array_set_clear_func(reader.sections, clear_section);
    for (guint i = 0; i < text->lines->len; i++) {
        const Line *line = text_line(text, i);

        take_row(&reader, line, paragraphs_read_row(text, &i, assembler));
    }
    end_section(&reader);
    clear_section(&reader.section);
    return reader.sections;
}
