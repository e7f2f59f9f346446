#include "import/listing/address.h"

#include "base/compare.h"

#define LOWEST_BARE_ADDRESS 0x1000

// The row's address, or what its last leading figure would be as one; else 0.
static uint64_t possible_address(const Row *row)
{
    const Figure *last = &row->figures[MAX(row->leading_count, 1) - 1];
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    if (row->has_address)
        return row->address;
    if (!row->leading_count || last->kind != FIGURE_WHOLE)
        return 0;
    return g_ascii_strtoull(g_ascii_formatd(digits, sizeof digits, "%.0f", last->value), NULL, 16);
}

static bool addresses_would_ascend(const Section *section)
{
    guint steps = 0, count = section->entries->len;

    for (guint i = 1; i < count; i++) {
        uint64_t from = possible_address(&section_entry(section, i - 1)->row);
        uint64_t to = possible_address(&section_entry(section, i)->row);

        steps += from >= LOWEST_BARE_ADDRESS && to > from && to - from <= INSN_MAX_BYTES;
    }
    return steps && 4 * steps >= 3 * (count - 1);
}

// With no colon, 0x or letter, an address was read as a figure.
static void recover_address(Row *row)
{
    if (row->has_address || !(row->address = possible_address(row)))
        return;
    row->has_address = true;
    row_drop_leading_figure(row);
}

// Where the tool prints addresses, an instruction without one is a line of assembly source.
static bool prints_addresses(const Section *section)
{
    guint addressed = 0;

    for (guint i = 0; i < section->entries->len; i++) {
        const Row *row = &section_entry(section, i)->row;

        if (!row->has_address && row->figure_count)
            return false;
        addressed += row->has_address;
    }
    return 3 * addressed > section->entries->len;
}

static void drop_unaddressed(Section *section)
{
    guint kept = 0;

    for (guint i = 0; i < section->entries->len; i++)
        if (section_entry(section, i)->row.has_address)
            *section_entry(section, kept++) = *section_entry(section, i);
    g_array_set_size(section->entries, kept);
}

static int compare_addresses(const void *a, const void *b)
{
    const Row *one = &((const ListingEntry *)a)->row, *other = &((const ListingEntry *)b)->row;

    return compare_ids(one->address, other->address);
}

static bool is_repeat(const Row *one, const Row *other)
{
    return g_str_equal(one->text, other->text) && one->figures[0].value == other->figures[0].value;
}

// A quoted row may be pasted again. Where two rows differ at one address, as in listings from
// before and after a change, only the printed order keeps them apart.
static void sort_unless_mixed(Section *section)
{
    g_autoptr(GArray) sorted = g_array_copy(section->entries);
    ListingEntry *entries = &g_array_index(sorted, ListingEntry, 0);
    guint kept = 1;

    g_array_sort(sorted, compare_addresses);
    for (guint i = 1; i < sorted->len; i++) {
        if (entries[i].row.address != entries[kept - 1].row.address)
            entries[kept++] = entries[i];
        else if (!is_repeat(&entries[i].row, &entries[kept - 1].row))
            return;
    }
    g_array_append_vals(g_array_set_size(section->entries, 0), entries, kept);
}

// perf's TUI can print bytes and no addresses, and then names a jump's target by its address.
static void count_from_start(const Section *section)
{
    uint64_t address = g_ascii_strtoull(section->start, NULL, 16);

    for (guint i = 0; i < section->entries->len; i++) {
        const ListingEntry *entry = section_entry(section, i);

        if (entry->row.has_address || entry->after_gap || !entry->row.printed.count)
            return;
    }
    for (guint i = 0; i < section->entries->len; i++) {
        Row *row = &section_entry(section, i)->row;

        row->has_address = true;
        row->address = address;
        address += row->printed.count;
    }
}

void addresses_settle(Section *section)
{
    if (section->start)
        count_from_start(section);
    if (addresses_would_ascend(section))
        for (guint i = 0; i < section->entries->len; i++)
            recover_address(&section_entry(section, i)->row);
    section->has_addresses = prints_addresses(section);
    if (section->has_addresses) {
        drop_unaddressed(section);
        sort_unless_mixed(section);
    }
}
