// The data of the HTML report. page/types.js describes its shape, which only that page reads.
//
// The page lists entries: hotspots, findings and the rows of roll-ups. Each carries its blame split
// by cause and thread, so that the page can narrow any list to one of those.
#pragma once

#include "report/portions.h"
#include "view/json/writer.h"
#include "view/view.h"

// A list holds no more, which is far past where its entries stop mattering.
#define HTML_MOST_ENTRIES 5000

typedef struct {
    const View *view;
    JsonWriter writer;
    GArray *portions;      // Portion: those that have a culprit in the chosen function
    bool *linked;          // for each site, whether the page has a link to it so far
    json_object *left_out; // for each list, how many entries it lacks
} HtmlData;

// Each writes the members of its name. The code comes last, since it must hold every linked site.
void html_add_hotspots(HtmlData *data);
void html_add_findings(HtmlData *data);
void html_add_rollups(HtmlData *data);
void html_add_layouts(HtmlData *data);
void html_add_flame(HtmlData *data);
void html_add_code(HtmlData *data);

// A site that the page links to.
json_object *html_link(HtmlData *data, SiteId site);
// The same with the function and line of one of its levels of inlining.
json_object *html_mention(HtmlData *data, SiteId site, Place place);
json_object *html_saving(const Experiment *saving);
// A share with no more digits than the page needs.
json_object *html_share(double share);
// The blame or, where a run was counted and not sampled, the part of its instructions.
json_object *html_weight(const Report *report, double share, const Work *work);
