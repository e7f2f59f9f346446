#include "import/listing/code.h"

#include "base/utf8.h"
#include "import/listing/flow.h"

#define MAX_QUOTED_BYTES 40

// Rows that could not be read in full.
typedef struct {
    const Row *first;
    uint32_t count;
} Trouble;

typedef struct {
    Profile *profile;
    ObjectId object;
    unsigned bits;
    GHashTable *files;   // path to id + 1
    FileId unnamed_file; // of the section being added, or NO_ID
    Trouble mnemonics, operands;
} CodeBuilder;

static FileId file_of(CodeBuilder *builder, const ListingEntry *entry)
{
    FileId id = entry->file ? GPOINTER_TO_UINT(g_hash_table_lookup(builder->files, entry->file)) - 1
                            : builder->unnamed_file;

    if (id != NO_ID)
        return id;
    id = profile_add_file(builder->profile, (SourceFile){ entry->file, .state = SOURCE_MISSING });
    if (entry->file)
        g_hash_table_insert(builder->files, (gpointer)entry->file, GUINT_TO_POINTER(id + 1));
    else
        builder->unnamed_file = id;
    return id;
}

static FrameId frame_of(CodeBuilder *builder, const Section *section, const ListingEntry *entry)
{
    uint32_t line = entry->row.source_line;

    if (!line)
        return NO_ID;
    FileId file = file_of(builder, entry);
    if (entry->source) {
        profile_file(builder->profile, file)->state = SOURCE_READ;
        profile_add_source_line(builder->profile, (SourceLine){ file, line, entry->source });
    }
    return profile_add_frame(builder->profile, (Frame){ section->function, file, line, NO_ID });
}

static void note_trouble(Trouble *trouble, const Row *row)
{
    if (!trouble->count++)
        trouble->first = row;
}

// Printed bytes are exact, unless they were cut short or were never bytes.
static void set_code(CodeBuilder *builder, const Row *row, Site *site)
{
    const RowBytes *printed = &row->printed;

    if (printed->count &&
        insn_length(printed->bytes, printed->count, builder->bits) == printed->count) {
        site->length = printed->count;
        memcpy(site->bytes, printed->bytes, printed->count);
        return;
    }
    site->length = row->code.length;
    memcpy(site->bytes, row->code.bytes, row->code.length);
    if (row->code.how < ASSEMBLED_MNEMONIC)
        note_trouble(&builder->mnemonics, row);
    else if (row->code.how == ASSEMBLED_MNEMONIC)
        note_trouble(&builder->operands, row);
}

static uint64_t address_of(const CodeBuilder *builder, const Section *section,
                           const ListingEntry *entry)
{
    return section->has_addresses ? entry->row.address : builder->profile->sites->len;
}

static FunctionId add_function(const CodeBuilder *builder, const Section *section)
{
    guint last = section->entries->len - 1;
    uint64_t start = address_of(builder, section, section_entry(section, 0));
    uint64_t span =
        section->has_addresses ? section_entry(section, last)->row.address - start : last;

    return profile_add_function(builder->profile,
                                (Function){ builder->object, start, span + 1, section->function });
}

// A listing may show only a region of a function, as JMH's do, and nothing calls a region.
static bool begins_at_entry(const Section *section)
{
    const ListingEntry *first = section_entry(section, 0);

    if (section->start && section->has_addresses)
        return first->row.address == g_ascii_strtoull(section->start, NULL, 16);
    return section->is_whole && !first->after_gap;
}

static void add_sites(CodeBuilder *builder, const Section *section)
{
    FunctionId function = add_function(builder, section);

    builder->unnamed_file = NO_ID;
    for (guint i = 0; i < section->entries->len; i++) {
        ListingEntry *entry = section_entry(section, i);
        Site site = { address_of(builder, section, entry), builder->object, function,
                      .frame = frame_of(builder, section, entry) };
        ListingRow row = { profile_intern(builder->profile, entry->row.text), entry->row.line,
                           .has_address = section->has_addresses,
                           .is_entry = !i && begins_at_entry(section) };

        set_code(builder, &entry->row, &site);
        entry->site = profile_add_site(builder->profile, site);
        g_array_append_val(builder->profile->listing, row);
    }
}

static bool share_sites(const Section *section, const Section *earlier)
{
    if (!earlier || earlier->entries->len != section->entries->len)
        return false;
    for (guint i = 0; i < section->entries->len; i++) {
        ListingEntry *entry = section_entry(section, i);
        const ListingEntry *model = section_entry(earlier, i);

        if (entry->row.address != model->row.address ||
            !g_str_equal(entry->row.text, model->row.text))
            return false;
        entry->site = model->site;
    }
    return true;
}

static void warn_of(Profile *profile, const Trouble *trouble, const char *what)
{
    if (!trouble->count)
        return;
    g_autofree char *quoted = utf8_clip(trouble->first->text, SIZE_MAX, MAX_QUOTED_BYTES);
    g_autofree char *others =
        trouble->count > 1 ? g_strdup_printf(", like %u more", trouble->count - 1) : NULL;

    profile_warn(profile,
                 "Line %u (`%s`) has %s%s. Its samples count, but what it reads and "
                 "writes is unknown.",
                 trouble->first->line, quoted, what, others ?: "");
}

// NULL unless all sections name the same one.
static const char *common_object(const GArray *sections)
{
    const char *object = g_array_index(sections, Section, 0).object;

    for (guint i = 1; i < sections->len; i++)
        if (g_strcmp0(object, g_array_index(sections, Section, i).object) != 0)
            return NULL;
    return object;
}

void code_add_sections(Profile *profile, const GArray *sections, unsigned bits)
{
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Object object = { common_object(sections), .kind = OBJECT_LISTING, .bits = (uint8_t)bits };
    CodeBuilder builder = { profile, profile_add_object(profile, object), bits, .files = files };

    for (guint i = 0; i < sections->len; i++) {
        Section *section = &g_array_index(sections, Section, i);
        const char *name = section->function ?: "";

        if (!share_sites(section, g_hash_table_lookup(by_name, name)))
            add_sites(&builder, section);
        g_hash_table_insert(by_name, (gpointer)name, section);
    }
    flow_link_sections(profile, sections);
    warn_of(profile, &builder.mnemonics, "an unknown mnemonic");
    warn_of(profile, &builder.operands, "operands that could not be read");
}
