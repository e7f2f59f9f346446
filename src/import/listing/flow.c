#include "import/listing/flow.h"

// Both give a site's id + 1.
typedef struct {
    GHashTable *by_address, *by_label;
} Targets;

static Targets targets_new(void)
{
    return (Targets){ g_hash_table_new(g_int64_hash, g_int64_equal),
                      g_hash_table_new(g_str_hash, g_str_equal) };
}

static void targets_clear(Targets *targets)
{
    g_hash_table_unref(targets->by_address);
    g_hash_table_unref(targets->by_label);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Targets, targets_clear)

static bool follows(const Section *section, const ListingEntry *entry, const ListingEntry *next)
{
    uint64_t distance = next->row.address - entry->row.address;

    if (!section->has_addresses)
        return !next->after_gap;
    return distance && distance <= INSN_MAX_BYTES &&
           (!next->after_gap || distance == entry->row.code.length);
}

static SiteId find_address(const Targets *targets, const char *text)
{
    char *end;
    uint64_t address = g_ascii_strtoull(text, &end, 16);

    if (end == text || g_ascii_isalnum(end[*end == 'h']) || *end == '_')
        return NO_ID;
    return GPOINTER_TO_UINT(g_hash_table_lookup(targets->by_address, &address)) - 1;
}

// The target is a label or an address. Visual Studio prints both: `fill+2Eh (0401B3Eh)`.
static SiteId find_target(const Targets *targets, const char *instruction)
{
    const char *operand = assemble_operand_text(instruction), *bracket = strrchr(operand, '(');

    if (g_ascii_strncasecmp(operand, "short ", strlen("short ")) == 0)
        operand += strlen("short ");
    g_autofree char *word = g_strndup(operand, strcspn(operand, " "));
    SiteId site = GPOINTER_TO_UINT(g_hash_table_lookup(targets->by_label, word)) - 1;
    if (site == NO_ID)
        site = find_address(targets, word);
    return site == NO_ID && bracket ? find_address(targets, bracket + 1) : site;
}

static SiteId target_of(const Profile *profile, const Targets *targets, const ListingEntry *entry)
{
    Insn insn;

    return profile_decode(profile, entry->site, &insn) && insn_is_direct_branch(&insn)
               ? find_target(targets, entry->row.text)
               : NO_ID;
}

static void add_targets(const Targets *targets, const Section *section)
{
    for (guint i = 0; i < section->entries->len; i++) {
        ListingEntry *entry = section_entry(section, i);
        gpointer site = GUINT_TO_POINTER(entry->site + 1);

        if (entry->row.has_address)
            g_hash_table_insert(targets->by_address, &entry->row.address, site);
        if (entry->row.label)
            g_hash_table_insert(targets->by_label, (gpointer)entry->row.label, site);
    }
}

static ListingRow *row_of(const Profile *profile, const ListingEntry *entry)
{
    return &g_array_index(profile->listing, ListingRow, entry->site);
}

static void link_section(Profile *profile, const Section *section)
{
    g_auto(Targets) targets = targets_new();
    guint count = section->entries->len;

    add_targets(&targets, section);
    for (guint i = 0; i < count; i++) {
        const ListingEntry *entry = section_entry(section, i);
        ListingRow *row = row_of(profile, entry);

        row->next = i + 1 < count && follows(section, entry, entry + 1) ? entry[1].site : NO_ID;
        row->target = target_of(profile, &targets, entry);
    }
}

// Addresses mean the same only within one object. perf prints the hottest function first.
static bool is_in_main_object(const Section *sections, guint index)
{
    return sections[index].has_addresses &&
           g_strcmp0(sections[index].object, sections[0].object) == 0;
}

static void link_outside_targets(Profile *profile, const Section *section, const Targets *targets)
{
    for (guint i = 0; i < section->entries->len; i++) {
        ListingRow *row = row_of(profile, section_entry(section, i));
        bool is_offset =
            !section->has_addresses &&
            g_ascii_isdigit(*assemble_operand_text(section_entry(section, i)->row.text));

        if (row->target == NO_ID && !is_offset)
            row->target = target_of(profile, targets, section_entry(section, i));
    }
}

void flow_link_sections(Profile *profile, const GArray *sections)
{
    g_auto(Targets) targets = targets_new();
    const Section *all = &g_array_index(sections, Section, 0);

    for (guint i = 0; i < sections->len; i++) {
        link_section(profile, &all[i]);
        if (is_in_main_object(all, i))
            add_targets(&targets, &all[i]);
    }
    g_hash_table_remove_all(targets.by_label);
    for (guint i = 0; i < sections->len; i++)
        if (all[i].start && all[i].function)
            g_hash_table_insert(targets.by_label, (gpointer)all[i].function,
                                GUINT_TO_POINTER(section_entry(&all[i], 0)->site + 1));
    for (guint i = 0; i < sections->len; i++)
        if (is_in_main_object(all, i) || !all[i].has_addresses)
            link_outside_targets(profile, &all[i], &targets);
}
