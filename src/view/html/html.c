// The HTML report: the page of html/, which the build embeds, with the report as JSON inside it.
#include "view/html/html.h"

#include "report/ranking.h"
#include "view/place.h"
#include "view/row.h"
#include "view/text/counts.h"
#include "view/words.h"

#define DATA_MARK "@DATA@"
#define DEFAULT_TOP 300
#define MOST_ROWS 300
#define MOST_SITES 32 // in each list of a finding
#define MOST_FLOWS 10000

static const unsigned char page_bytes[] = {
#include <page.html.inc>
    0
};

static json_object *mention_json(const View *view, SiteId site, bool is_caller)
{
    Place place = place_of(view->profile, site);
    json_object *json = json_object_new_object();

    if (is_caller)
        place = place_in_own_code(view->profile, place);
    json_put(json, "site", json_count(site));
    json_put(json, "label", json_owned_text(place_level_label(view->profile, site, place)));
    json_put(json, "text", json_text(view_code(view, site).text));
    return json;
}

static json_object *shares_json(const View *view, const GArray *shares, bool are_callers)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < MIN(shares->len, MOST_SITES); i++) {
        const SiteShare *entry = &g_array_index(shares, SiteShare, i);
        json_object *json = mention_json(view, entry->site, are_callers);

        json_put(json, "share", html_share(entry->share));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *related_json(const View *view, const GArray *all)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < MIN(all->len, MOST_SITES); i++) {
        const Related *related = &g_array_index(all, Related, i);
        json_object *json = mention_json(view, related->site, false);

        json_put(json, "role", json_text(words_role(related->role)));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *inlining_json(const Profile *profile, Place place)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < MOST_SITES && place_step_out(profile, &place); i++)
        json_object_array_add(list, json_owned_text(place_label(place)));
    return list;
}

// The nearest call in the program's own code that the place was inlined into, or null.
static json_object *own_call_json(const Profile *profile, Place place)
{
    if (!place_step_out(profile, &place))
        return NULL;
    place = place_in_own_code(profile, place);

    json_object *json = json_object_new_object();
    json_put(json, "label", json_owned_text(place_label(place)));
    json_put(json, "source", json_text(place_source_text(profile, place)));
    return json;
}

static json_object *saving_json(const Experiment *saving)
{
    json_object *json = saving ? json_object_new_object() : NULL;

    if (saving) {
        json_put(json, "low", html_share(saving->low));
        json_put(json, "high", html_share(saving->high));
    }
    return json;
}

static json_object *finding_json(const View *view, guint index)
{
    const Finding *finding = view_finding(view, index);
    Place place = place_of(view->profile, finding_culprit(finding));
    json_object *json = json_object_new_object();

    json_put(json, "rank", json_count(index + 1));
    json_put(json, "share", html_share(finding->share));
    json_put(json, "cause", json_count(finding->cause));
    json_put(json, "evidence", json_text(evidence_id(finding->evidence)));
    json_put(json, "source", json_text(place_source_text(view->profile, place)));
    json_put(json, "inlinedInto", inlining_json(view->profile, place));
    json_put(json, "ownCall", own_call_json(view->profile, place));
    json_put(json, "culprits", shares_json(view, finding->culprits, false));
    json_put(json, "landings", shares_json(view, finding->landed_on, false));
    json_put(json, "related", related_json(view, finding->related));
    json_put(json, "callers", shares_json(view, finding->callers, true));
    json_put(json, "explanation", json_text(finding->explanation));
    json_put(json, "advice", json_text(finding->advice));
    json_put(json, "counts", json_owned_text(counts_describe_finding(view->report, finding)));
    json_put(json, "saving", saving_json(finding->saving));
    json_put(json, "verdict", json_text(finding->verdict));
    json_put(json, "acquitted", json_object_new_boolean(finding->acquitted));
    return json;
}

static void add_findings(JsonWriter *writer, const View *view)
{
    g_autoptr(GArray) chosen = view_findings(view);

    json_writer_begin_array(writer, "findings");
    for (guint i = 0; i < chosen->len; i++) {
        guint index = g_array_index(chosen, guint, i);

        if (view->options.top || i < DEFAULT_TOP || view_finding(view, index)->requested)
            json_writer_element(writer, finding_json(view, index));
    }
    json_writer_end_array(writer);
    json_writer_member(writer, "findingCount", json_count(view->report->findings->len));
}

static json_object *row_json(const View *view, RollupKind kind, const RollupRow *row)
{
    json_object *json = json_object_new_object();

    json_put(json, "label", json_owned_text(view_row_title(view, kind, row)));
    json_put(json, "detail", json_owned_text(view_row_detail(view, kind, row)));
    json_put(json, "site", json_count(row->site));
    json_put(json, "raw", html_share(row->raw_share));
    json_put(json, "share", html_weight(view->report, row->share, &row->work));
    json_put(json, "cause", json_count(cause_largest(row->cause_shares)));
    return json;
}

static void add_rollup(JsonWriter *writer, const View *view, RollupKind kind)
{
    g_autoptr(GArray) rows = view_rollup(view, kind);

    json_writer_begin_array(writer, rollup_kind_id(kind));
    for (guint i = 0; i < MIN(rows->len, MOST_ROWS); i++)
        json_writer_element(writer, row_json(view, kind, &g_array_index(rows, RollupRow, i)));
    json_writer_end_array(writer);
}

static void add_causes(JsonWriter *writer)
{
    json_writer_begin_array(writer, "causes");
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        json_object *json = json_object_new_object();

        json_put(json, "id", json_text(cause_id(cause)));
        json_put(json, "title", json_text(cause_title(cause)));
        json_writer_element(writer, json);
    }
    json_writer_end_array(writer);
}

static void add_flows(JsonWriter *writer, const GArray *flows)
{
    json_writer_begin_array(writer, "flows");
    for (guint i = 0; i < MIN(flows->len, MOST_FLOWS); i++) {
        const Flow *flow = &g_array_index(flows, Flow, i);
        json_object *json = json_object_new_array();

        json_object_array_add(json, json_count(flow->landed));
        json_object_array_add(json, json_count(flow->culprit));
        json_object_array_add(json, html_share(flow->share));
        json_writer_element(writer, json);
    }
    json_writer_end_array(writer);
}

static json_object *ledger_json(const View *view)
{
    View plain = *view;
    g_autoptr(GString) text = g_string_new(NULL);

    plain.options.display = (Display){ 0 };
    Page page = page_on(text, plain.options.display);
    counts_add_text(&page, &plain);
    return json_text(text->len ? text->str + strspn(text->str, "\n") : NULL);
}

static void write_data(const View *view, GString *out)
{
    JsonWriter writer = json_writer_begin(out, true);

    json_writer_member(&writer, "title", json_text(words_title(view->profile)));
    json_writer_member(&writer, "summary", json_owned_text(words_summary(view->report)));
    json_writer_member(&writer, "command", json_text(view->profile->run.command));
    json_writer_member(&writer, "unattributed", html_share(view->report->unattributed_share));
    json_writer_member(&writer, "counted", json_object_new_boolean(view->report->counted != NULL));
    json_writer_member(&writer, "onlyCounts",
                       json_object_new_boolean(report_only_counts(view->report)));
    json_writer_member(&writer, "unnamed", json_owned_text(words_unnamed(view->report)));
    g_autoptr(GPtrArray) warnings = ranking_with_warnings(view->report, G_MAXUINT);
    json_writer_texts(&writer, "warnings", warnings);
    json_writer_member(&writer, "ledger", ledger_json(view));
    add_causes(&writer);
    add_findings(&writer, view);
    for (RollupKind kind = 0; kind < ROLLUP_COUNT; kind++)
        add_rollup(&writer, view, kind);
    add_flows(&writer, view->report->flows);
    html_add_functions(&writer, view);
    json_writer_end(&writer);
}

void html_write(const View *view, GString *out)
{
    const char *page = (const char *)page_bytes, *mark = strstr(page, DATA_MARK);

    g_string_append_len(out, page, mark - page);
    write_data(view, out);
    g_string_append(out, mark + strlen(DATA_MARK));
}
