#include "import/listing/listing.h"

#include "base/error.h"
#include "base/units.h"
#include "import/listing/code.h"
#include "import/listing/paragraph.h"
#include "import/listing/samples.h"
#include "import/listing/table.h"

// Other architectures share a few mnemonics with x86, but not their operands.
static bool is_mostly_x86(const GArray *sections)
{
    size_t rows = 0, understood = 0;

    for (guint i = 0; i < sections->len; i++) {
        const Section *section = &g_array_index(sections, Section, i);

        rows += section->entries->len;
        for (guint j = 0; j < section->entries->len; j++)
            understood += section_entry(section, j)->row.code.how >= ASSEMBLED_LOOSELY;
    }
    return 3 * understood > rows;
}

static bool add_sections(Profile *profile, const GArray *sections, unsigned bits, GError **error)
{
    if (!sections->len)
        return error_set(error, ERROR_BAD_INPUT,
                         "found no instructions: this is not a recording, a perf.data file or "
                         "annotated x86 assembly");
    if (!is_mostly_x86(sections))
        return error_set(error, ERROR_BAD_INPUT,
                         "found few or no instructions that are x86; listings from other "
                         "architectures cannot be analysed");
    code_add_sections(profile, sections, bits);
    samples_add_sections(profile, sections);
    if (!profile->tallies->len)
        return error_set(error, ERROR_BAD_INPUT,
                         "found instructions but no samples: the listing needs a count, a "
                         "percentage or a time beside them");
    return true;
}

static bool read_text(Profile *profile, const char *decoded, GError **error)
{
    g_autoptr(ListingText) text = text_split(decoded, error);

    if (!text)
        return false;
    g_autoptr(Assembler) assembler = assembler_new(decoded);
    const char *event = tables_flatten(text, profile);
    if (!paragraphs_split(text, assembler, error))
        return false;
    g_autoptr(GArray) sections = sections_read(text, assembler, event, profile);
    return add_sections(profile, sections, assembler_bits(assembler), error);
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
