#include "import/listing/listing.h"

#include "base/error.h"
#include "base/units.h"
#include "base/utf8.h"
#include "import/listing/code.h"
#include "import/listing/foreign.h"
#include "import/listing/paragraph.h"
#include "import/listing/samples.h"
#include "import/listing/table.h"

#define MAX_QUOTED_BYTES 40

// Other architectures share a few mnemonics with x86, but not their operands.
static bool check_mostly_x86(const GArray *sections, LostRows unread, GError **error)
{
    uint32_t understood = 0;

    for (guint i = 0; i < sections->len; i++) {
        const Section *section = &g_array_index(sections, Section, i);

        for (guint j = 0; j < section->entries->len; j++) {
            const Row *row = &section_entry(section, j)->row;

            if (row->code.how >= ASSEMBLED_LOOSELY)
                understood++;
            else
                lost_rows_add(&unread, row);
        }
    }
    if (2 * understood > unread.count)
        return true;
    if (!unread.count)
        return error_set(error, ERROR_BAD_INPUT,
                         "found no instructions: this is not a recording, a perf.data file or "
                         "annotated x86 assembly");
    g_autofree char *quoted = utf8_clip(unread.first_text, SIZE_MAX, MAX_QUOTED_BYTES);
    return error_set(error, ERROR_BAD_INPUT,
                     "%u of its %u rows cannot be read as x86 instructions; the first is line %u "
                     "(`%s`)",
                     unread.count, unread.count + understood, unread.first_line, quoted);
}

static bool check_figures(const GArray *sections, GError **error)
{
    for (guint i = 0; i < sections->len; i++) {
        const Section *section = &g_array_index(sections, Section, i);

        if (!foreign_may_be_profile(section))
            return error_set(error, ERROR_BAD_INPUT,
                             "the figures from line %u on do not look like samples. If they are, "
                             "put a heading such as `Samples: 1K of event 'cycles'` above them",
                             section_entry(section, 0)->row.line);
    }
    return true;
}

static void warn_of_lost_rows(Profile *profile, const LostRows *lost)
{
    if (!lost->count)
        return;
    g_autofree char *quoted = utf8_clip(lost->first_text, SIZE_MAX, MAX_QUOTED_BYTES);
    profile_warn(profile,
                 "Rows that have figures but no instruction are left out: %u, the first on line "
                 "%u (`%s`).",
                 lost->count, lost->first_line, quoted);
}

static bool add_sections(Profile *profile, const GArray *sections, unsigned bits, GError **error)
{
    code_add_sections(profile, sections, bits);
    samples_add_sections(profile, sections);
    if (!profile->tallies->len)
        return error_set(error, ERROR_BAD_INPUT,
                         "found instructions but no samples: the listing needs a count, a "
                         "percentage or a time beside them");
    return true;
}

static bool read_lines(Profile *profile, ListingText *text, Assembler *assembler, GError **error)
{
    LostRows lost = { 0 };

    foreign_drop_estimates(text, profile);
    const char *event = tables_flatten(text, profile);
    if (!paragraphs_split(text, assembler, error))
        return false;
    g_autoptr(GArray) sections = sections_read(text, assembler, event, &lost);
    warn_of_lost_rows(profile, &lost);
    return check_mostly_x86(sections, lost, error) && check_figures(sections, error) &&
           add_sections(profile, sections, assembler_bits(assembler), error);
}

// Where the text is some known other thing, saying so helps more than what the reader missed.
static bool read_text(Profile *profile, const char *decoded, GError **error)
{
    g_autoptr(ListingText) text = text_split(decoded, error);

    if (!text)
        return false;
    g_autoptr(Assembler) assembler = assembler_new(decoded);
    if (read_lines(profile, text, assembler, error))
        return true;
    const char *refusal = foreign_refusal(decoded);
    if (refusal) {
        g_clear_error(error);
        error_set(error, ERROR_BAD_INPUT, "%s", refusal);
    }
    return false;
}

Profile *listing_read(const char *bytes, size_t size, const char *encoding, GError **error)
{
    if (size > LISTING_MAX_BYTES) {
        error_set(error, ERROR_BAD_INPUT, "a listing may be at most %s; annotate fewer functions",
                  units_bytes(LISTING_MAX_BYTES).text);
        return NULL;
    }
    g_autoptr(Profile) profile = profile_new(ORIGIN_LISTING);
    g_autofree char *decoded = text_decode(size ? bytes : "", size, encoding, profile, error);

    return decoded && read_text(profile, decoded, error) ? g_steal_pointer(&profile) : NULL;
}
