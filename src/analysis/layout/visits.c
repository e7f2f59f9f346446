// Finds which fields are used together, and by which threads.
#include "analysis/layout/study.h"
#include "base/compare.h"

enum {
    // Accesses to an object that are further apart than a reorder buffer cannot share a miss.
    VISIT_GAP_STEPS = 512,
    MOST_FIELDS = 512, // later ones are left out of the groups
    MOST_LINES = 16,   // of one visit
    MOST_GROUPS = 256,
};

typedef struct {
    uint64_t words[MOST_FIELDS / 64];
} FieldSet;

typedef struct {
    FieldSet fields;
    uint32_t last_step, line_count;
    uint64_t lines[MOST_LINES], bytes[MOST_LINES]; // a mask of the bytes used in each line
    double miss_share;
} Visit;

// The sums over all the visits that use one set of fields.
typedef struct {
    FieldSet fields;
    double visits, miss_share, bytes, lines;
} VisitSum;

typedef struct {
    Study *study;
    double *miss_share_of_step; // by site: the blame for one of its executions
    GHashTable *open;           // an object's address to its Visit
    GHashTable *sums;           // VisitSum, as a set by its fields
    ThreadId thread;
    double visits;
} Tour;

static guint hash_fields(gconstpointer key)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < MOST_FIELDS / 64; i++)
        hash = (hash ^ ((const FieldSet *)key)->words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

static gboolean equal_fields(gconstpointer one, gconstpointer other)
{
    return memcmp(one, other, sizeof(FieldSet)) == 0;
}

static void close_visit(Tour *tour, Visit *visit)
{
    VisitSum *sum = g_hash_table_lookup(tour->sums, &visit->fields);

    if (!sum) {
        sum = g_memdup2(&(VisitSum){ .fields = visit->fields }, sizeof *sum);
        g_hash_table_add(tour->sums, sum);
    }
    tour->visits++;
    sum->visits++;
    sum->miss_share += visit->miss_share;
    sum->lines += visit->line_count;
    for (uint32_t i = 0; i < visit->line_count; i++)
        sum->bytes += __builtin_popcountll(visit->bytes[i]);
    *visit = (Visit){ 0 };
}

static gboolean close_and_remove(G_GNUC_UNUSED gpointer object, gpointer visit, gpointer tour)
{
    close_visit(tour, visit);
    return true;
}

static void use_bytes(Visit *visit, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end; at = (at | (LAYOUT_LINE_BYTES - 1)) + 1) {
        uint32_t slot = 0;

        while (slot < visit->line_count && visit->lines[slot] != at / LAYOUT_LINE_BYTES)
            slot++;
        if (slot == MOST_LINES)
            return;
        visit->line_count += slot == visit->line_count;
        visit->lines[slot] = at / LAYOUT_LINE_BYTES;
        visit->bytes[slot] |=
            (end - at >= LAYOUT_LINE_BYTES ? UINT64_MAX : (UINT64_C(1) << (end - at)) - 1)
            << at % LAYOUT_LINE_BYTES;
    }
}

static void use_fields(Tour *tour, Visit *visit, uint64_t offset, const Access *access)
{
    Study *study = tour->study;
    uint64_t thread = UINT64_C(1) << tour->thread % 64;

    for (guint i = study_field_from(study, offset);
         i < study->layout->fields->len &&
         type_layout_field(study->layout, i)->offset < offset + access->size;
         i++) {
        if (i < MOST_FIELDS)
            visit->fields.words[i / 64] |= UINT64_C(1) << i % 64;
        study->threads[i].users |= thread;
        study->threads[i].writers |= access->flags & ACCESS_STORE ? thread : 0;
        study_add_thread(study, i, tour->thread);
    }
}

static Visit *visit_to(Tour *tour, uint64_t object, uint32_t step)
{
    Visit *visit = g_hash_table_lookup(tour->open, GSIZE_TO_POINTER(object));

    if (!visit) {
        visit = g_new0(Visit, 1);
        g_hash_table_insert(tour->open, GSIZE_TO_POINTER(object), visit);
    } else if (step - visit->last_step > VISIT_GAP_STEPS) {
        close_visit(tour, visit);
    }
    visit->last_step = step;
    return visit;
}

static void follow_trace(Tour *tour, const Trace *trace, const uint64_t *objects)
{
    const Access *access = (const Access *)trace->accesses->data;

    for (guint i = 0; i < trace->steps->len; i++) {
        Step step = g_array_index(trace->steps, Step, i);

        for (unsigned n = 0; n < step.access_count; n++, access++, objects++) {
            if (!*objects)
                continue;
            Visit *visit = visit_to(tour, *objects, i);
            uint64_t offset = access->runtime_addr - *objects;

            visit->miss_share += tour->miss_share_of_step[step.site];
            use_fields(tour, visit, offset, access);
            use_bytes(visit, access->runtime_addr,
                      *objects + MIN(offset + access->size, tour->study->layout->size));
        }
    }
    g_hash_table_foreach_remove(tour->open, close_and_remove, tour);
}

static double *spread_miss_shares(const Study *study)
{
    const GArray *starts = study->analysis->starts;
    guint site_count = study->analysis->profile->sites->len;
    g_autofree uint32_t *executions = g_new0(uint32_t, site_count);
    double *shares = g_new0(double, site_count);

    for (guint i = 0; i < starts->len; i++) {
        const GArray *steps = starts_get(starts, i)->trace->steps;

        for (guint n = 0; n < steps->len; n++)
            executions[g_array_index(steps, Step, n).site]++;
    }
    for (guint i = 0; i < study->uses->len; i++) {
        SiteUse use = g_array_index(study->uses, SiteUse, i);

        shares[use.site] = use.miss_share / MAX(executions[use.site], 1);
    }
    return shares;
}

static void add_group(gpointer key, G_GNUC_UNUSED gpointer value, gpointer data)
{
    const VisitSum *sum = key;
    const Tour *tour = data;
    FieldGroup group = { g_array_new(false, false, sizeof(guint)), sum->visits / tour->visits,
                         sum->miss_share, sum->bytes / sum->visits, sum->lines / sum->visits };

    for (guint i = 0; i < MOST_FIELDS; i++)
        if (sum->fields.words[i / 64] >> i % 64 & 1)
            g_array_append_val(group.fields, i);
    if (group.fields->len)
        g_array_append_val(tour->study->layout->groups, group);
    else
        g_array_unref(group.fields);
}

static int by_cost(const void *a, const void *b)
{
    const FieldGroup *one = a, *other = b;

    return compare_shares(one->miss_share, other->miss_share)
               ?: compare_shares(one->visits, other->visits);
}

void study_follow_visits(Study *study)
{
    const GArray *starts = study->analysis->starts;
    GArray *groups = study->layout->groups;
    g_autofree double *shares = spread_miss_shares(study);
    g_autoptr(GHashTable) open = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) sums = g_hash_table_new_full(hash_fields, equal_fields, g_free, NULL);
    Tour tour = { study, shares, open, sums, .visits = 0 };

    for (guint i = 0; i < starts->len; i++) {
        tour.thread = starts_get(starts, i)->window->thread;
        follow_trace(&tour, starts_get(starts, i)->trace, study->objects->pdata[i]);
    }
    g_hash_table_foreach(sums, add_group, &tour);
    g_array_sort(groups, by_cost);
    g_array_set_size(groups, MIN(groups->len, MOST_GROUPS));
}
