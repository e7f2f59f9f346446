// A struct's layout in JSON. The HTML report uses it too, with its own way to name an instruction.
#pragma once

#include "report/type_layout.h"
#include "view/json/writer.h"

// Returns a new object for the instruction.
typedef json_object *LayoutSiteJson(void *context, SiteId site);

json_object *layout_json(const Profile *profile, const TypeLayout *layout,
                         LayoutSiteJson *site_json, void *context);
// With each instruction's object, address and place in the source.
json_object *layout_report_json(const Profile *profile, const TypeLayout *layout);
// The plan that a hotspot's advice leads with; null for NULL.
json_object *layout_advice_json(const TypeLayout *layout);
// The two threads of a finding of false sharing; null for any other finding, or NULL.
json_object *layout_sharing_json(const Profile *profile, const Finding *finding);
