// The blame in callgrind's format, for KCachegrind: the blame, the raw samples, and the blame for
// each cause, at each instruction; and any exact counts.
#include "report/counted.h"
#include "report/portions.h"
#include "view/export/cost.h"
#include "view/place.h"
#include "view/view.h"

#include <inttypes.h>

enum {
    COLUMN_BLAME,
    COLUMN_RAW,
    COLUMN_CAUSES,
    COLUMN_WORK = COLUMN_CAUSES + CAUSE_COUNT,
    COLUMN_COUNT = COLUMN_WORK + WORK_SHOWN
};

typedef struct {
    uint64_t costs[COLUMN_COUNT];
} Costs;

// The names of one kind: objects, files or functions.
typedef struct {
    GHashTable *ids;
    guint current;
} Names;

typedef struct {
    const View *view;
    GString *out;
    GHashTable *costs_of_site; // Costs
    Costs totals;
    Names objects, files, functions;
} CallgrindWriter;

static void charge(CallgrindWriter *writer, SiteId site, unsigned column, uint64_t cost)
{
    Costs *at = g_hash_table_lookup(writer->costs_of_site, GUINT_TO_POINTER(site));

    if (!writer->view->chosen_sites[site])
        return;
    if (!at)
        g_hash_table_insert(writer->costs_of_site, GUINT_TO_POINTER(site), at = g_new0(Costs, 1));
    at->costs[column] += cost;
    writer->totals.costs[column] += cost;
}

// What is unattributed stays where it landed, under no cause, so that both totals are the same.
static void charge_portions(CallgrindWriter *writer)
{
    g_autoptr(GArray) portions = portions_of(writer->view->report);
    WholeCost weight = cost_of_weight(writer->view->report);

    for (guint i = 0; i < portions->len; i++) {
        const Portion *portion = &g_array_index(portions, Portion, i);
        uint64_t cost = cost_take(&weight, portion->share);

        charge(writer, portion_site(portion), COLUMN_BLAME, cost);
        charge(writer, portion->tally->sample.site, COLUMN_RAW, cost);
        if (portion->culprit != NO_ID)
            charge(writer, portion->culprit, COLUMN_CAUSES + portion->cause, cost);
    }
}

static void charge_work(CallgrindWriter *writer)
{
    const Report *report = writer->view->report;

    for (guint i = 0; report->counted && i < report->instructions->len; i++) {
        SiteId site = g_array_index(report->instructions, Blamed, i).site;

        for (WorkKind kind = 0; kind < WORK_SHOWN; kind++)
            charge(writer, site, COLUMN_WORK + kind, report->counted->of_site[site].of[kind]);
    }
}

static bool is_written(const CallgrindWriter *writer, unsigned column)
{
    if (column >= COLUMN_WORK)
        return counted_knows(writer->view->report, column - COLUMN_WORK);
    if (report_only_counts(writer->view->report))
        return false;
    return column < COLUMN_CAUSES || writer->totals.costs[column];
}

static void write_costs(CallgrindWriter *writer, const Costs *at)
{
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        if (is_written(writer, column))
            g_string_append_printf(writer->out, " %" PRIu64, at->costs[column]);
    g_string_append_c(writer->out, '\n');
}

// An event's short name may hold letters and digits only.
static void add_event(GString *out, GString *names, const char *id, const char *title)
{
    size_t start = g_string_append_c(names, ' ')->len;

    for (const char *at = id; *at; at++)
        if (g_ascii_isalnum(*at))
            g_string_append_c(names,
                              at == id || !g_ascii_isalnum(at[-1]) ? g_ascii_toupper(*at) : *at);
    g_string_append_printf(out, "event: %s : %s\n", names->str + start, title);
}

static void write_header(CallgrindWriter *writer)
{
    const char *command = writer->view->profile->run.command;
    g_autofree char *printable = page_printable(command ? command : "unknown");
    g_autoptr(GString) names = g_string_new("events:");

    g_string_append_printf(writer->out,
                           "# callgrind format\nversion: 1\ncreator: unskid " UNSKID_VERSION "\n"
                           "cmd: %s\ndesc: Unit: %s\npositions: instr line\n",
                           printable, cost_unit(writer->view->report));
    if (is_written(writer, COLUMN_BLAME)) {
        add_event(writer->out, names, "blame", "blame");
        add_event(writer->out, names, "raw", "where samples landed");
    }
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (is_written(writer, COLUMN_CAUSES + cause))
            add_event(writer->out, names, cause_id(cause), cause_title(cause));
    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++)
        if (is_written(writer, COLUMN_WORK + kind))
            add_event(writer->out, names, work_id(kind), work_title(kind));
    g_string_append_printf(writer->out, "%s\nsummary:", names->str);
    write_costs(writer, &writer->totals);
}

// A name always follows its number, so one that starts with "(1)" is not taken for a number.
static void write_name(CallgrindWriter *writer, const char *key, Names *names, const char *name)
{
    g_autofree char *printable = page_printable(name && name[strspn(name, " \t")] ? name : "???");
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(names->ids, printable));

    if (!id) {
        id = g_hash_table_size(names->ids) + 1;
        g_string_append_printf(writer->out, "%s=(%u) %s\n", key, id, printable);
        g_hash_table_insert(names->ids, g_steal_pointer(&printable), GUINT_TO_POINTER(id));
    } else if (id != names->current) {
        g_string_append_printf(writer->out, "%s=(%u)\n", key, id);
    }
    names->current = id;
}

static void start_function(CallgrindWriter *writer, SiteId site)
{
    const Profile *profile = writer->view->profile;
    g_autofree char *name = place_routine_name(profile, site);
    Place outermost = place_of(profile, site);

    while (place_step_out(profile, &outermost))
        continue;
    writer->files.current = writer->functions.current = 0;
    g_string_append_c(writer->out, '\n');
    write_name(writer, "ob", &writer->objects, place_object(profile, site)->path);
    write_name(writer, "fl", &writer->files, outermost.path);
    write_name(writer, "fn", &writer->functions, name);
}

static void write_instruction(CallgrindWriter *writer, SiteId site, const Costs *at)
{
    const Profile *profile = writer->view->profile;
    Place place = place_of(profile, site);

    write_name(writer, "fi", &writer->files, place.path);
    g_string_append_printf(
        writer->out, "0x%" PRIx64 " %u",
        place_has_address(profile, site) ? profile_site(profile, site)->elf_addr : 0, place.line);
    write_costs(writer, at);
}

static void write_routine(CallgrindWriter *writer, const Routine *routine)
{
    bool started = false;

    for (const SiteId *site = routine->sites; site < routine->sites + routine->count; site++) {
        const Costs *at = g_hash_table_lookup(writer->costs_of_site, GUINT_TO_POINTER(*site));

        if (!at)
            continue;
        if (!started)
            start_function(writer, *site);
        started = true;
        write_instruction(writer, *site, at);
    }
}

static GHashTable *new_names(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void callgrind_write(const View *view, GString *out)
{
    g_autoptr(GHashTable) costs_of_site = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) objects = new_names(), files = new_names(), functions = new_names();
    CallgrindWriter writer = { view,
                               out,
                               costs_of_site,
                               .objects.ids = objects,
                               .files.ids = files,
                               .functions.ids = functions };

    charge_portions(&writer);
    charge_work(&writer);
    write_header(&writer);
    for (guint i = 0; i < view->routines->all->len; i++)
        write_routine(&writer, routines_get(view->routines, i));
}
