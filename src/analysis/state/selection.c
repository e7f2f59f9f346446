#include "analysis/state/selection.h"

#include "base/error.h"
#include "profile/event_kind.h"

enum { MAX_NAMED_THREADS = 12 };

// "cycles" names "cycles:ppp" and "cpu_core/cycles/".
static bool is_short_for(const char *wanted, const char *name)
{
    g_auto(GStrv) parts = g_strsplit_set(name, "/:,", -1);

    return g_strv_contains((const char *const *)parts, wanted);
}

// Higher is better; 0 is no match.
static int rank_event(const Event *event, const char *wanted)
{
    int has_samples = event->samples || event->samples_unknown;

    if (!wanted)
        return 1 + has_samples + (has_samples && event->kind == EVENT_TIME);
    if (event->name && g_str_equal(event->name, wanted))
        return 3 + has_samples;
    return event->name && is_short_for(wanted, event->name) ? 1 + has_samples : 0;
}

static EventId best_event(const Profile *profile, const char *wanted)
{
    EventId best = NO_ID;
    int best_rank = 0;

    for (EventId id = 0; id < profile->events->len; id++) {
        int rank = rank_event(profile_event(profile, id), wanted);

        if (rank > best_rank) {
            best = id;
            best_rank = rank;
        }
    }
    return best;
}

// The user may know better than its header.
static bool names_the_listing(const Profile *profile, const ReportOptions *options)
{
    return options->event && profile->run.origin == ORIGIN_LISTING && profile->events->len == 1 &&
           best_event(profile, options->event) == NO_ID;
}

static bool refuse_event(const Profile *profile, const char *wanted, GError **error)
{
    g_autoptr(GString) names = g_string_new("");

    for (EventId id = 0; id < profile->events->len; id++)
        if (profile_event(profile, id)->name)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   profile_event(profile, id)->name);
    return error_set(error, ERROR_FAILED, "there is no event '%s'; the events are: %s", wanted,
                     names->len ? names->str : "not named");
}

bool selection_has_thread(const Profile *profile, const char *wanted, ThreadId thread)
{
    gint64 tid;

    if (!wanted || thread == NO_ID)
        return !wanted;
    if (g_ascii_string_to_signed(wanted, 10, 0, INT32_MAX, &tid, NULL) &&
        profile_thread(profile, thread)->tid == tid)
        return true;
    return g_strcmp0(profile_thread(profile, thread)->name, wanted) == 0;
}

static bool check_thread(const Profile *profile, const char *wanted, GError **error)
{
    g_autoptr(GString) names = g_string_new("");

    for (ThreadId id = 0; id < profile->threads->len; id++) {
        const Thread *thread = profile_thread(profile, id);

        if (selection_has_thread(profile, wanted, id))
            return true;
        if (id < MAX_NAMED_THREADS)
            g_string_append_printf(names, "%s%d (%s)", id ? ", " : "", thread->tid,
                                   thread->name ? thread->name : "no name");
    }
    return error_set(error, ERROR_FAILED, "there is no thread '%s'; the threads are: %s%s", wanted,
                     names->len ? names->str : "not recorded",
                     profile->threads->len > MAX_NAMED_THREADS ? ", ..." : "");
}

// A hybrid CPU has the same event once for each kind of core.
static bool has_event(const Report *report, const char *wanted, EventId id)
{
    const char *chosen = profile_event(report->profile, report->event)->name;
    const char *name = profile_event(report->profile, id)->name;

    return id == report->event || (chosen && name && g_strcmp0(chosen, wanted) != 0 &&
                                   event_names_are_twins(chosen, name));
}

// The heading must not credit one kind of core with the samples of both.
static void name_pooled_events(Report *report, const bool *chosen)
{
    g_autoptr(GString) names = g_string_new("");

    for (EventId id = 0; id < report->profile->events->len; id++) {
        const Event *event = profile_event(report->profile, id);

        if (chosen[id] && id != report->event && event->samples)
            g_string_append_printf(names, " + %s", event->name);
    }
    if (names->len)
        report->event_name = g_intern_string(g_string_prepend(names, report->event_name)->str);
}

static void choose_tallies(Report *report, const ReportOptions *options)
{
    const Profile *profile = report->profile;
    g_autofree bool *chosen = g_new(bool, profile->events->len);

    for (EventId id = 0; id < profile->events->len; id++)
        chosen[id] = has_event(report, options->event, id);
    name_pooled_events(report, chosen);
    for (guint i = 0; i < profile->tallies->len; i++) {
        Tally *tally = profile->tallies->pdata[i];

        if (chosen[tally->sample.event] &&
            selection_has_thread(profile, options->thread, tally->sample.thread)) {
            g_ptr_array_add(report->tallies, tally);
            report->samples += tally->count;
            report->weight += tally->weight;
        }
    }
}

static void choose_event(Report *report, const ReportOptions *options)
{
    const Profile *profile = report->profile;

    report->precise = options->precise;
    if (names_the_listing(profile, options)) {
        report->event = 0;
        report->event_name = g_intern_string(options->event);
        report->event_kind = event_kind_of(options->event);
        report->precise |= event_name_is_precise(options->event);
    } else if ((report->event = best_event(profile, options->event)) != NO_ID) {
        report->event_name = profile_event(profile, report->event)->name;
        report->event_kind = profile_event(profile, report->event)->kind;
    }
}

bool selection_apply(Report *report, const ReportOptions *options, GError **error)
{
    const Profile *profile = report->profile;

    choose_event(report, options);
    if (report->event == NO_ID && options->event)
        return refuse_event(profile, options->event, error);
    if (options->thread && !check_thread(profile, options->thread, error))
        return false;
    choose_tallies(report, options);
    return true;
}
