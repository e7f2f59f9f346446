// The HTML report: the page of page/, which the build embeds, with the report as JSON inside it.
#include "view/html/html.h"

#include "report/ranking.h"
#include "view/hotspot.h"
#include "view/text/counts.h"
#include "view/text/text.h"
#include "view/words.h"

#include <math.h>

#define DATA_MARK "@DATA@"
#define MOST_FLOWS 10000
#define SHARE_STEPS 1e7

static const unsigned char page_bytes[] = {
#include <page.html.inc>
    0
};

json_object *html_share(double share)
{
    return json_number(share > 0 ? fmax(round(share * SHARE_STEPS), 1) / SHARE_STEPS : 0);
}

json_object *html_weight(const Report *report, double share, const Work *work)
{
    return html_share(counts_heat(report, share, work));
}

json_object *html_link(HtmlData *data, SiteId site)
{
    data->linked[site] = true;
    return json_count(site);
}

json_object *html_mention(HtmlData *data, SiteId site, Place place)
{
    json_object *json = json_object_new_object();

    json_put(json, "site", html_link(data, site));
    json_put(json, "label", json_owned_text(place_level_label(data->view->profile, site, place)));
    return json;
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

static void add_flows(HtmlData *data)
{
    const GArray *flows = data->view->report->flows;

    json_writer_begin_array(&data->writer, "flows");
    for (guint i = 0; i < MIN(flows->len, MOST_FLOWS); i++) {
        const Flow *flow = &g_array_index(flows, Flow, i);

        if (data->view->chosen_sites[flow->culprit] || data->view->chosen_sites[flow->landed]) {
            json_object *json = json_object_new_array();

            json_object_array_add(json, html_link(data, flow->landed));
            json_object_array_add(json, html_link(data, flow->culprit));
            json_object_array_add(json, html_share(flow->share));
            json_writer_element(&data->writer, json);
        }
    }
    json_writer_end_array(&data->writer);
}

// A passage of the text report, or null if it is empty.
static json_object *text_json(const View *view, void (*add)(Page *page, const View *view))
{
    View plain = *view;
    g_autoptr(GString) text = g_string_new(NULL);

    plain.options.display = (Display){ 0 };
    Page page = page_on(text, plain.options.display);
    add(&page, &plain);
    return json_text(text->len ? text->str + strspn(text->str, "\n") : NULL);
}

static void add_flatness(Page *page, const View *view)
{
    page->columns = G_MAXINT; // the browser wraps it
    text_add_flatness(page, view, text_count_hotspots(view));
}

static void add_heading(JsonWriter *writer, const View *view)
{
    bool hotspots = text_shows_hotspots(view);
    g_autoptr(GPtrArray) warnings = (hotspots ? ranking_of_hotspots : ranking_with_warnings)(
        view->report, view->options.function ? 0 : G_MAXUINT);

    json_writer_member(writer, "title", json_text(words_title(view->profile)));
    json_writer_member(writer, "summary", json_owned_text(words_summary(view->report)));
    json_writer_member(writer, "pauses", json_owned_text(words_pauses(view->profile)));
    json_writer_member(writer, "overview", json_owned_text(view_cause_overview(view)));
    json_writer_member(writer, "flatness",
                       hotspots && !view->options.function && !view->options.top
                           ? text_json(view, add_flatness)
                           : NULL);
    json_writer_member(writer, "leadsWithHotspots", json_object_new_boolean(hotspots));
    json_writer_member(writer, "command", json_text(view->profile->run.command));
    json_writer_member(writer, "unattributed", html_share(view->report->unattributed_share));
    json_writer_member(writer, "counted", json_object_new_boolean(view->report->counted != NULL));
    json_writer_member(writer, "onlyCounts",
                       json_object_new_boolean(report_only_counts(view->report)));
    json_writer_member(writer, "unnamed", json_owned_text(words_unnamed(view->report)));
    json_writer_texts(writer, "warnings", warnings);
    json_writer_member(writer, "ledger", text_json(view, counts_add_text));
}

// In a run that was only counted, an instruction's part of all that ran stands for its blame.
static GArray *executed_portions(const Report *report)
{
    GArray *portions = g_array_new(false, false, sizeof(Portion));

    for (guint i = 0; i < report->instructions->len; i++) {
        const Blamed *blamed = &g_array_index(report->instructions, Blamed, i);
        Portion portion = { .culprit = blamed->site, .share = counts_site_heat(report, blamed) };

        g_array_append_val(portions, portion);
    }
    return portions;
}

static GArray *chosen_portions(const View *view)
{
    GArray *portions = report_only_counts(view->report) ? executed_portions(view->report)
                                                        : portions_of(view->report);
    guint kept = 0;

    for (guint i = 0; i < portions->len; i++) {
        Portion portion = g_array_index(portions, Portion, i);

        if (portion.culprit != NO_ID && portion.share > 0 && view->chosen_sites[portion.culprit])
            g_array_index(portions, Portion, kept++) = portion;
    }
    return g_array_set_size(portions, kept);
}

static void write_data(const View *view, GString *out)
{
    g_autoptr(GArray) portions = chosen_portions(view);
    g_autofree bool *linked = g_new0(bool, view->profile->sites->len);
    HtmlData data = { view, json_writer_begin(out, true), portions, linked,
                      json_object_new_object() };

    add_heading(&data.writer, view);
    add_causes(&data.writer);
    html_add_hotspots(&data);
    html_add_findings(&data);
    html_add_rollups(&data);
    json_writer_member(&data.writer, "leftOut", data.left_out);
    add_flows(&data);
    html_add_layouts(&data);
    html_add_flame(&data);
    html_add_code(&data);
    json_writer_end(&data.writer);
}

void html_write(const View *view, GString *out)
{
    const char *page = (const char *)page_bytes, *mark = strstr(page, DATA_MARK);

    g_string_append_len(out, page, mark - page);
    write_data(view, out);
    g_string_append(out, mark + strlen(DATA_MARK));
}
