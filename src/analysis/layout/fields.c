// Lists each struct's fields and holes, and adds up what the instructions that name them did.
#include "analysis/layout/study.h"
#include "analysis/patterns/language.h"
#include "report/portions.h"
#include "report/shares.h"

#include <inttypes.h>

// One instruction's blame, by what a layout can do about it.
typedef struct {
    double all, user, misses, contention;
    GArray *threads; // ThreadId, or NULL
} SiteBlame;

typedef struct {
    const Analysis *analysis;
    const TypeTable *table;
    GPtrArray *studies;
    GHashTable *by_shape; // a type's name and size to its Study, since each binary has a copy
    SiteBlame *blames;    // by site
} FieldCensus;

static void study_free(gpointer data)
{
    Study *study = data;

    g_array_unref(study->uses);
    g_ptr_array_unref(study->objects);
    g_free(study->threads);
    g_free(study);
}

static void insert_thread(GArray *threads, ThreadId thread)
{
    guint at = threads->len;

    while (at && g_array_index(threads, ThreadId, at - 1) > thread)
        at--;
    if (thread != NO_ID && (!at || g_array_index(threads, ThreadId, at - 1) != thread))
        g_array_insert_val(threads, at, thread);
}

void study_add_thread(Study *study, guint field, ThreadId thread)
{
    insert_thread(type_layout_field(study->layout, field)->threads, thread);
}

static SiteBlame *blame_sites(const Report *report)
{
    SiteBlame *blames = g_new0(SiteBlame, report->profile->sites->len);
    g_autoptr(GArray) portions = portions_of(report);

    for (guint i = 0; i < portions->len; i++) {
        const Portion *portion = &g_array_index(portions, Portion, i);
        Cause cause = portion->cause;

        if (portion->culprit == NO_ID || !report->data_names->of_site[portion->culprit])
            continue;
        SiteBlame *blame = &blames[portion->culprit];
        blame->all += portion->share;
        blame->user += cause == CAUSE_PAGE_FAULT ? 0 : portion->share;
        blame->misses += cause_is_miss(cause) ? portion->share : 0;
        blame->contention += cause == CAUSE_CONTENTION ? portion->share : 0;
        blame->threads = blame->threads ?: g_array_new(false, false, sizeof(ThreadId));
        insert_thread(blame->threads, portion->tally->sample.thread);
    }
    return blames;
}

static LayoutField describe_field(const TypeTable *table, const Field *field)
{
    const char *unnamed = field->is_base ? "(base)" : "(anonymous)";

    return (LayoutField){
        .name = field->name ?: unnamed,
        .type = path_type_name(table, field->type),
        .offset = field->offset,
        .size = field->size,
        .alignment = types_alignment(table, field->type),
        .bits = field->bits,
        .is_fixed = field->is_base || (field->name && g_str_has_prefix(field->name, "_vptr")),
        .threads = g_array_new(false, false, sizeof(ThreadId)),
        .sites = shares_new(),
    };
}

static int by_offset(const void *a, const void *b)
{
    return compare_ids(((const LayoutField *)a)->offset, ((const LayoutField *)b)->offset);
}

// The compiler puts later fields in a base class's padding, and an empty base takes no room.
static void trim_bases(TypeLayout *layout)
{
    for (guint i = 0; i + 1 < layout->fields->len; i++) {
        LayoutField *field = type_layout_field(layout, i);

        if (field->is_fixed)
            field->size =
                MIN(field->size, type_layout_field(layout, i + 1)->offset - field->offset);
    }
}

static void find_holes(TypeLayout *layout)
{
    uint64_t end = 0;

    for (guint i = 0; i <= layout->fields->len; i++) {
        const LayoutField *field = i < layout->fields->len ? type_layout_field(layout, i) : NULL;
        uint64_t next = field ? field->offset : layout->size;

        if (next > end)
            g_array_append_vals(layout->holes, &(LayoutHole){ end, next - end }, 1);
        end = MAX(end, field ? field->offset + field->size : 0);
    }
}

static Study *study_new(const Analysis *analysis, TypeId id)
{
    const TypeTable *table = &analysis->profile->types;
    const Type *type = types_get(table, id);
    TypeLayout *layout = type_layout_new();
    Study study = { analysis,
                    id,
                    layout,
                    g_array_new(false, false, sizeof(SiteUse)),
                    .ends_in_array = path_flexible_offset(table, id) != UINT64_MAX,
                    .objects = g_ptr_array_new_with_free_func(g_free),
                    .threads = g_new0(FieldThreads, type->field_count) };

    layout->name = path_type_name(table, id);
    layout->size = type->size;
    layout->is_union = type->kind == TYPE_UNION;
    for (uint32_t i = 0; i < type->field_count; i++) {
        LayoutField field = describe_field(table, types_field(table, type, i));

        g_array_append_val(layout->fields, field);
    }
    g_array_sort(layout->fields, by_offset);
    trim_bases(layout);
    find_holes(layout);
    return g_memdup2(&study, sizeof study);
}

static char *shape_of(const TypeTable *table, TypeId id)
{
    const Type *type = types_get(table, id);

    return type->name
               ? g_strdup_printf("%" PRIu64 " %u %s", type->size, type->field_count, type->name)
               : g_strdup_printf("#%u", id);
}

static Study *study_of(FieldCensus *census, TypeId id)
{
    g_autofree char *shape = shape_of(census->table, id);
    Study *study = g_hash_table_lookup(census->by_shape, shape);

    if (!study) {
        study = study_new(census->analysis, id);
        g_ptr_array_add(census->studies, study);
        g_hash_table_insert(census->by_shape, g_steal_pointer(&shape), study);
    }
    return study;
}

guint study_field_from(const Study *study, uint64_t offset)
{
    guint low = 0, high = study->layout->fields->len;

    while (low < high) {
        guint middle = (low + high) / 2;
        const LayoutField *field = type_layout_field(study->layout, middle);

        if (field->offset + field->size > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// The layout's fields are sorted, so their order may not be the table's.
static guint index_of(const TypeLayout *layout, const Field *field)
{
    guint index = 0;

    while (index < layout->fields->len &&
           (type_layout_field(layout, index)->offset != field->offset ||
            (field->name && !g_str_equal(type_layout_field(layout, index)->name, field->name))))
        index++;
    return index;
}

static void add_use(const FieldCensus *census, Study *study, SiteUse use)
{
    const SiteBlame *blame = &census->blames[use.site];
    const SiteFacts *facts = census->analysis->facts->by_site[use.site];
    const Insn *insn = insn_table_get(census->analysis->insns, use.site);
    LayoutField *field = type_layout_field(study->layout, use.field);

    if (!facts && !blame->threads)
        return;
    use.miss_share = blame->misses;
    g_array_append_val(study->uses, use);
    shares_add(field->sites, use.site, blame->all);
    field->share += blame->all;
    field->reads += facts && insn->loads ? facts->executions : 0;
    field->writes += facts && insn->stores ? facts->executions : 0;
    for (guint i = 0; blame->threads && i < blame->threads->len; i++)
        insert_thread(field->threads, g_array_index(blame->threads, ThreadId, i));
    study->user_share += blame->user;
    study->layout->share += blame->all;
    study->layout->miss_share += blame->misses;
    study->layout->contention_share += blame->contention;
}

// An anonymous struct takes the name of the member that holds it: "body.sleeping".
static void name_by_member(const FieldCensus *census, Study *study, const Study *outer,
                           const Field *member)
{
    if (types_get(census->table, study->type)->name || !member->name || study->uses->len)
        return;
    g_autofree char *name = g_strjoin(".", outer->layout->name, member->name, NULL);
    study->layout->name =
        g_string_chunk_insert(census->analysis->report->data_names->strings, name);
}

// An access to `order->customer.name` counts for both structs.
static void add_site(FieldCensus *census, SiteId site, const DataName *name)
{
    TypePath path;
    bool is_exact = false;

    if (!path_find(census->table, name->root, name->probe, &path))
        return;
    for (unsigned i = 0; i < path.depth; i++) {
        const Field *field = path.steps[i].field;
        Study *study = study_of(census, field->owner);
        guint index = index_of(study->layout, field);

        if (i)
            name_by_member(census, study, study_of(census, path.steps[i - 1].field->owner),
                           path.steps[i - 1].field);
        study->is_member |= is_exact;
        is_exact |= field->owner == name->object;
        if (index < study->layout->fields->len)
            add_use(census, study, (SiteUse){ site, index, is_exact, path.steps[i].offset, 0 });
    }
}

static void add_allocations(const FieldCensus *census)
{
    const GArray *allocations = census->analysis->profile->allocations;

    for (guint i = 0; i < allocations->len; i++) {
        Allocation allocation = g_array_index(allocations, Allocation, i);
        g_autofree char *shape = shape_of(census->table, allocation.type);
        Study *study = g_hash_table_lookup(census->by_shape, shape);

        if (study)
            g_array_append_val(study->layout->allocations, allocation.site);
    }
}

// Drops the structs that only code which never ran accesses.
static void finish(const FieldCensus *census)
{
    g_autoptr(Languages) languages = languages_new(census->analysis->profile);

    for (guint i = census->studies->len; i--;) {
        Study *study = census->studies->pdata[i];

        if (!study->uses->len) {
            type_layout_free(study->layout);
            g_ptr_array_remove_index(census->studies, i);
            continue;
        }
        study->is_rust =
            language_of(languages, g_array_index(study->uses, SiteUse, 0).site) == LANGUAGE_RUST;
        for (guint n = 0; n < study->layout->fields->len; n++)
            shares_settle(type_layout_field(study->layout, n)->sites);
    }
}

static int by_cost(const void *a, const void *b)
{
    const TypeLayout *one = (*(Study *const *)a)->layout, *other = (*(Study *const *)b)->layout;

    return compare_shares(one->miss_share + one->contention_share,
                          other->miss_share + other->contention_share)
               ?: compare_shares(one->share, other->share);
}

GPtrArray *studies_new(const Analysis *analysis)
{
    const DataNames *names = analysis->report->data_names;
    GPtrArray *studies = g_ptr_array_new_with_free_func(study_free);

    if (!analysis->profile->types.fields->len)
        return studies;
    g_autoptr(GHashTable) by_shape = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree SiteBlame *blames = blame_sites(analysis->report);
    FieldCensus census = { analysis, &analysis->profile->types, studies, by_shape, blames };

    for (SiteId site = 0; site < names->site_count; site++) {
        if (names->of_site[site] && names->of_site[site]->root != NO_TYPE)
            add_site(&census, site, names->of_site[site]);
        g_clear_pointer(&blames[site].threads, g_array_unref);
    }
    add_allocations(&census);
    finish(&census);
    g_ptr_array_sort(studies, by_cost);
    return studies;
}
