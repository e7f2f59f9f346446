#include "import/listing/foreign.h"

#include "base/utf8.h"
#include "import/listing/column.h"

#define SEARCHED_BYTES (16u << 10) // every format below shows itself in its first lines
#define MAX_HEADER_BYTES 512       // bounds the patterns' backtracking

// Samples take at most two columns, a count and a percentage, unless a heading names more events.
#define MOST_UNLABELLED_COLUMNS 2
// Counts would ascend by chance in one listing of 24 that has four rows, and never in small steps.
#define LEAST_NUMBERED_ROWS 4
#define MEAN_LINE_STEP 4

// The column headings of llvm-mca; of IACA, OSACA and uiCA; and of instruction tables.
#define ESTIMATES_HEADER                                                             \
    "(?i)(?:\\[[\\d.]+\\] +){3}|\\bports? pressure\\b|\\bport ?0\\b.*\\bport ?1\\b|" \
    "(?:[\\t,;|]|  ) *\"?(?:lat(?:ency)?|[uµ]ops)\"? *(?:[\\t,;|]|  ) *\"?"         \
    "(?:r|recip\\S* )?throughput\"? *(?:[\\t,;|]|  |$)"

// The first pattern that matches anywhere decides. Each line of the text starts at a ^.
static const struct {
    const char *pattern, *refusal;
} formats[] = {
    { "^# callgrind format|^events: +\\w.*\\n(?:.*\\n)*?(?:fn|fl|ob)=|^Profile data file '",
      "this is callgrind's output, which has no instructions and no samples. Profile the program "
      "itself with `unskid run -- PROGRAM`, or count its instructions with `unskid count`" },
    { "^ROUTINE =+ .* in \\S+$|^ +flat +flat% +sum% ",
      "this is pprof's list of source lines or functions, which has no instructions. Supply the "
      "output of `pprof -disasm FUNCTION` instead" },
    { "^ *\\S.{0,40}? \\d+(?:/\\d+)? +(?:\\[\\d+\\] +)?\\d+\\.\\d{6,9}: |"
      "^\\h+[[:xdigit:]]{4,16} \\S.* \\([/[]\\S+\\)$",
      "this is the output of `perf script`. Supply the perf.data file itself, or the output of "
      "`perf annotate --stdio -n`" },
    { "^# +(?:Overhead|Children) +\\w|^ +\\d+\\.\\d\\d% .*\\[[.k]\\] \\S",
      "this is the output of `perf report`, which has no instructions. Supply the perf.data file "
      "itself, or the output of `perf annotate --stdio -n`" },
    { "^ *Performance counter stats for ",
      "this is the output of `perf stat`, which has totals and no samples. Record the program with "
      "`unskid run -- PROGRAM` or `perf record`" },
    { "^[^\\s;]+(?:;[^;\\n]+)+ \\d+$",
      "these are folded stacks, which have no instructions. Supply the perf.data file that they "
      "were made from" },
    { ESTIMATES_HEADER,
      "this is a table of estimated costs, as llvm-mca prints, and has no samples. Supply a "
      "profile of the running code, such as the output of `perf annotate --stdio -n`" },
    // The loads and stores of Arm, of RISC-V and MIPS, and of Power and s390.
    { "\\b(?:ld|st)[a-z]{1,4}(?:\\.w)?\\s+[xwrqdsv]\\d+, *[\\[xwrqdsv]|"
      "\\b(?:c\\.)?f?[ls][bhwd]u?\\s+\\$?(?:f?[astv]\\d+|ra), *-?\\d*\\(|"
      "\\b(?:l|st)[a-z]{0,4}\\s+%?[rf]\\d+, *-?\\d+\\(%?r\\d|"
      "\\s[xw]\\d+, [xw]\\d+\\b|\\s[vz]\\d+\\.\\d*[bhsd],",
      "the instructions are not x86, and listings from other architectures cannot be analysed" },
};

const char *foreign_refusal(const char *text)
{
    g_autofree char *start = utf8_clip(text, SIZE_MAX, SEARCHED_BYTES);

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_regex_match_simple(formats[i].pattern, start, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
            return formats[i].refusal;
    return NULL;
}

// A table runs from its column headings to the next blank line. Prose about ports heads no table.
void foreign_drop_estimates(ListingText *text, Profile *profile)
{
    g_autoptr(GRegex) header =
        g_regex_new(ESTIMATES_HEADER, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    uint32_t first = 0;
    bool in_table = false;

    for (guint i = 0; i < text->lines->len; i++) {
        Line *line = text_line(text, i);
        bool has_columns = strpbrk(line->text, "\t,;|") || strstr(line->text, "  ");

        if (text_is_blank(line->text))
            in_table = false;
        else if (!in_table && has_columns && strlen(line->text) <= MAX_HEADER_BYTES)
            in_table = g_regex_match(header, line->text, 0, NULL);
        if (in_table) {
            *line->text = '\0';
            first = first ?: line->number;
        }
    }
    if (first)
        profile_warn(profile,
                     "The table at line %u has estimated costs, not samples, and is "
                     "left out.",
                     first);
}

static bool are_line_numbers(const FigureColumn *column, guint rows)
{
    for (guint i = 1; i < rows; i++)
        if (column->values[i] <= column->values[i - 1])
            return false;
    return column->kind == FIGURE_WHOLE && rows >= LEAST_NUMBERED_ROWS &&
           column->values[rows - 1] - column->values[0] < MEAN_LINE_STEP * rows;
}

static bool is_labelled(const Section *section, const GArray *columns)
{
    for (guint i = 0; i < columns->len; i++) {
        const FigureColumn *column = &g_array_index(columns, FigureColumn, i);

        if (column->is_percent || column->kind == FIGURE_TIME)
            return true;
    }
    return section->events || section->is_table;
}

bool foreign_may_be_profile(const Section *section)
{
    g_autoptr(GArray) columns = columns_of(section);

    if (is_labelled(section, columns))
        return true;
    if (columns->len == 1)
        return !are_line_numbers(&g_array_index(columns, FigureColumn, 0), section->entries->len);
    return columns->len <= MOST_UNLABELLED_COLUMNS || section->has_addresses;
}
