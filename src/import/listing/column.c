#include "import/listing/column.h"

#include <math.h>

#define THOUSAND 1000

static void clear_column(void *column)
{
    g_free(((FigureColumn *)column)->values);
}

static const Row *fullest_row(const Section *section)
{
    const Row *fullest = &section_entry(section, 0)->row;

    for (guint i = 1; i < section->entries->len; i++)
        if (section_entry(section, i)->row.figure_count > fullest->figure_count)
            fullest = &section_entry(section, i)->row;
    return fullest;
}

static int64_t distance(const Figure *one, const Figure *other)
{
    return ABS((int64_t)one->position - other->position);
}

// Keeps the order of the row's figures, and puts each under the nearest figure of `fullest`.
static const Figure *figure_in_column(const Row *row, const Row *fullest, size_t wanted)
{
    for (size_t i = 0, column = 0; i < row->figure_count; i++, column++) {
        const Figure *figure = &row->figures[i], *places = fullest->figures;

        while (fullest->figure_count - column > row->figure_count - i &&
               distance(figure, &places[column + 1]) < distance(figure, &places[column]))
            column++;
        if (column == wanted)
            return figure;
    }
    return NULL;
}

// 1,874 is a count among counts, and a fraction among fractions.
static FigureKind kind_of_column(const Section *section, const Row *fullest, size_t index)
{
    FigureKind kind = FIGURE_WHOLE;

    for (guint i = 0; i < section->entries->len; i++) {
        const Figure *figure = figure_in_column(&section_entry(section, i)->row, fullest, index);

        if (figure && figure->kind != FIGURE_AMBIGUOUS)
            kind = MAX(kind, figure->kind);
    }
    return kind;
}

static FigureColumn read_column(const Section *section, const Row *fullest, size_t index)
{
    FigureColumn column = { g_new0(double, section->entries->len),
                            .kind = kind_of_column(section, fullest, index) };

    for (guint i = 0; i < section->entries->len; i++) {
        const Row *row = &section_entry(section, i)->row;
        const Figure *figure = figure_in_column(row, fullest, index);

        if (!figure || figure->value <= 0)
            continue;
        column.is_percent |= figure->has_percent_sign ||
                             (column.kind == FIGURE_FRACTION && row->has_bar && !section->is_table);
        bool grouped = figure->kind == FIGURE_AMBIGUOUS && column.kind == FIGURE_WHOLE;
        double value = column.values[i] = figure->value * (grouped ? THOUSAND : 1);
        column.least = column.sum > 0 ? MIN(column.least, value) : value;
        column.sum += value;
        column.peak = value > column.values[column.peak] ? i : column.peak;
    }
    return column;
}

GArray *columns_of(const Section *section)
{
    GArray *columns = g_array_new(false, false, sizeof(FigureColumn));
    const Row *fullest = fullest_row(section);

    g_array_set_clear_func(columns, clear_column);
    for (size_t i = 0; i < fullest->figure_count; i++) {
        FigureColumn column = read_column(section, fullest, i);

        g_array_append_val(columns, column);
    }
    return columns;
}

static bool has_line_column(const Section *section)
{
    bool figures_trail = false;

    for (guint i = 0; i < section->entries->len; i++) {
        const Row *row = &section_entry(section, i)->row;

        if (row->leading_count && row->figures[0].value != floor(row->figures[0].value))
            return false;
        figures_trail |= row->figure_count > row->leading_count;
    }
    return figures_trail;
}

static void take_line_number(Row *row)
{
    if (row->leading_count)
        row->source_line = (uint32_t)MIN(row->figures[row->leading_count - 1].value, UINT32_MAX);
    while (row->leading_count)
        row_drop_leading_figure(row);
}

void columns_take_line_numbers(const Section *section, GArray *other_rows)
{
    if (!has_line_column(section))
        return;
    for (guint i = 0; i < section->entries->len; i++)
        take_line_number(&section_entry(section, i)->row);
    for (guint i = 0; i < other_rows->len; i++)
        take_line_number(&g_array_index(other_rows, Row, i));
}
