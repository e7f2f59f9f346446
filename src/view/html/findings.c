// The HTML report's list of findings.
#include "view/data.h"
#include "view/html/slices.h"
#include "view/text/counts.h"
#include "view/words.h"

#define DEFAULT_CARDS 300 // later findings are listed without their sentences
#define MOST_SITES 8      // in each list of a card

static json_object *shares_json(HtmlData *data, const GArray *shares, bool are_callers)
{
    const Profile *profile = data->view->profile;
    json_object *list = json_object_new_array();

    for (guint i = 0; i < MIN(shares->len, MOST_SITES); i++) {
        const SiteShare *entry = &g_array_index(shares, SiteShare, i);
        Place place = place_of(profile, entry->site);
        json_object *json = html_mention(data, entry->site,
                                         are_callers ? place_in_own_code(profile, place) : place);

        json_put(json, "share", html_share(entry->share));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *related_json(HtmlData *data, const GArray *all)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < MIN(all->len, MOST_SITES); i++) {
        const Related *related = &g_array_index(all, Related, i);
        json_object *json =
            html_mention(data, related->site, place_of(data->view->profile, related->site));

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

json_object *html_saving(const Experiment *saving)
{
    json_object *json = saving ? json_object_new_object() : NULL;

    if (saving) {
        json_put(json, "low", html_share(saving->low));
        json_put(json, "high", html_share(saving->high));
    }
    return json;
}

static json_object *card_json(HtmlData *data, const Finding *finding)
{
    const View *view = data->view;
    Place place = place_of(view->profile, finding_culprit(finding));
    json_object *json = json_object_new_object();

    json_put(json, "evidence", json_text(evidence_id(finding->evidence)));
    json_put(json, "confidence", json_text(confidence_id(confidence_with(finding->doubt))));
    json_put(json, "source", json_text(place_source_text(view->profile, place)));
    json_put(json, "inlinedInto", inlining_json(view->profile, place));
    json_put(json, "ownCall", own_call_json(view->profile, place));
    json_put(json, "culprits", shares_json(data, finding->culprits, false));
    json_put(json, "copies", json_count(finding->culprits->len));
    json_put(json, "landings", shares_json(data, finding->landed_on, false));
    json_put(json, "related", related_json(data, finding->related));
    json_put(json, "explanation", json_text(finding->explanation));
    json_put(json, "advice", json_text(finding->advice));
    json_put(json, "allocation", json_owned_text(view_allocation_words(view, finding)));
    json_put(json, "counts", json_owned_text(counts_describe_finding(view->report, finding)));
    json_put(json, "saving", html_saving(finding->saving));
    json_put(json, "verdict", json_text(finding->verdict));
    json_put(json, "acquitted", json_object_new_boolean(finding->acquitted));
    return json;
}

static json_object *finding_json(HtmlData *data, guint index, bool has_card)
{
    const Finding *finding = view_finding(data->view, index);
    json_object *json = json_object_new_object();

    json_put(json, "number", json_count(index + 1));
    json_put(json, "name",
             json_owned_text(place_site_label(data->view->profile, finding_culprit(finding))));
    json_put(json, "share", html_share(finding->share));
    json_put(json, "cause", json_count(finding->cause));
    json_put(json, "title", json_owned_text(view_finding_title(data->view->report, finding)));
    if (finding->callers->len)
        json_put(json, "callers", shares_json(data, finding->callers, true));
    if (has_card)
        json_put(json, "card", card_json(data, finding));
    return json;
}

void html_add_findings(HtmlData *data)
{
    const View *view = data->view;
    g_autoptr(GArray) chosen = view_findings(view);
    g_autoptr(Slices) slices = slices_new(data);
    guint cards = view->options.top ?: DEFAULT_CARDS, listed = 0;

    for (guint i = 0; i < data->portions->len; i++) {
        const Portion *portion = &g_array_index(data->portions, Portion, i);

        slices_add(slices, report_blamed(view->report, portion->culprit)->finding, portion);
    }
    json_writer_begin_array(&data->writer, "finding");
    for (guint i = 0; i < chosen->len; i++) {
        guint index = g_array_index(chosen, guint, i);
        bool has_card = i < cards || view_finding(view, index)->requested;

        if (has_card || i < HTML_MOST_ENTRIES) {
            json_object *json = finding_json(data, index, has_card);

            slices_put(slices, index, finding_culprit(view_finding(view, index)), json);
            json_writer_element(&data->writer, json);
            listed++;
        }
    }
    json_writer_end_array(&data->writer);
    json_put(data->left_out, "finding", json_count(view->report->findings->len - listed));
}
