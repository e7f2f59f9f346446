#include "analysis/layout/layout.h"

#include "analysis/layout/study.h"

// Each costs up to four runs of the model on the windows' starts.
enum { MOST_STUDIED = 3 };
// Of the blame. Below this, a layout would have to remove nearly half of a struct's misses to be
// advised, which is too seldom to be worth those runs in every report.
#define COSTLY_SHARE 0.05

// The misses on a small member, such as a point, depend on where the struct around it puts it.
static bool is_costly(const Study *study)
{
    const TypeLayout *layout = study->layout;
    bool is_small_member = study->is_member && layout->size <= LAYOUT_LINE_BYTES;

    return (is_small_member ? 0 : layout->miss_share) + layout->contention_share >= COSTLY_SHARE;
}

// A union's members overlap, and the user cannot change a library's type.
static bool can_change(const Study *study)
{
    return !study->layout->is_union && study->analysis->event == EVENT_TIME &&
           !path_is_library_type(types_get(&study->analysis->profile->types, study->type));
}

static void look_closer(Study *study)
{
    if (study->layout->is_union || !study_find_objects(study))
        return;
    study_follow_visits(study);
    if (can_change(study))
        study_make_plans(study);
    if (!study->layout->plans->len)
        return;
    study_predict(study);
    study_choose(study);
}

void layouts_find(const Analysis *analysis)
{
    g_autoptr(GPtrArray) studies = studies_new(analysis);
    const char *name = analysis->options->layout;
    unsigned studied = 0;

    for (guint i = 0; i < studies->len; i++)
        g_ptr_array_add(analysis->report->layouts, ((Study *)studies->pdata[i])->layout);

    const TypeLayout *wanted = name ? type_layout_find(analysis->report, name) : NULL;
    for (guint i = 0; i < studies->len; i++) {
        Study *study = studies->pdata[i];
        bool is_due = studied < MOST_STUDIED && is_costly(study) && can_change(study);

        studied += is_due;
        if (is_due || study->layout == wanted)
            look_closer(study);
    }
}
