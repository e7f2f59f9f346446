#include "prove/agenda.h"

#include "analysis/explain/verdict.h"
#include "prove/plan/location.h"
#include "report/hotspot.h"

// As many as the text report shows.
#define LEADING_HOTSPOTS 5
// No experiment resolves less than this.
#define LEAST_SHARE 0.005
#define LARGE_FINDING_SHARE 0.1
// Each takes a second or two. A smaller share is not worth that.
#define MOST_NEXT_SUSPECTS 4
#define LEAST_UNEXPLAINED_SHARE 0.05

static bool is_covered(const Agenda *agenda, SiteId site)
{
    for (guint i = 0; i < agenda->candidates->len; i++) {
        const Candidate *candidate = agenda->candidates->pdata[i];

        if (!candidate->group && candidate_covers(candidate, site))
            return true;
    }
    return false;
}

static int advancing_last(const void *a, const void *b)
{
    return series_advances(*(Series *const *)a) - series_advances(*(Series *const *)b);
}

// Returns why no remedy suits it.
static ExperimentProblem add_candidate(Agenda *agenda, Candidate *candidate)
{
    g_autoptr(GPtrArray) remedies = g_ptr_array_new();
    ExperimentProblem problem = remedy_choose(candidate, remedies);

    g_ptr_array_add(agenda->candidates, candidate);
    for (guint i = 0; i < remedies->len; i++)
        g_ptr_array_add(agenda->series, series_new(candidate, remedies->pdata[i]));
    g_ptr_array_sort(agenda->series, advancing_last);
    return problem;
}

static void add_site(Agenda *agenda, SiteId site, const char *location)
{
    ExperimentProblem problem =
        add_candidate(agenda, candidate_new(agenda->report, agenda->loops, site, location));

    if (problem)
        profile_add_experiment(agenda->profile, (Experiment){ site, location, .problem = problem });
}

static void add_location(Agenda *agenda, const char *location)
{
    g_autoptr(GError) error = NULL;
    SiteId site = location_find(agenda->report, location, &error);

    if (site == NO_ID)
        profile_warn(agenda->profile, "Nothing was tested at %s: %s.", location, error->message);
    else
        add_site(agenda, site, location);
}

static void add_finding(Agenda *agenda, const Finding *finding)
{
    if (finding->share >= LEAST_SHARE && !is_covered(agenda, finding_culprit(finding)))
        add_site(agenda, finding_culprit(finding), NULL);
}

// Hotspots that stall in one loop have the same group, which the first of them tests.
static bool is_grouped(const Agenda *agenda, SiteId site)
{
    for (guint i = 0; i < agenda->candidates->len; i++) {
        const Candidate *candidate = agenda->candidates->pdata[i];

        if (candidate->group && candidate_covers(candidate, site))
            return true;
    }
    return false;
}

static void add_hotspot(Agenda *agenda, const Hotspot *hotspot)
{
    Group *group = is_grouped(agenda, hotspot_part(hotspot, 0)->culprit)
                       ? NULL
                       : group_of_hotspot(agenda->report, agenda->loops, hotspot);
    bool has_remedy =
        group && !add_candidate(agenda, candidate_of_group(agenda->report, agenda->loops, group));

    if (!has_remedy || hotspot_has_culprit(hotspot))
        add_finding(agenda, hotspot_main_finding(agenda->report, hotspot));
}

// A large finding may be a library's, spread over many small hotspots, or the second on its line.
static void add_leading(Agenda *agenda)
{
    const Report *report = agenda->report;

    for (guint i = 0; i < MIN(report->hotspots->len, LEADING_HOTSPOTS); i++) {
        if (((const Hotspot *)report->hotspots->pdata[i])->share >= LEAST_SHARE)
            add_hotspot(agenda, report->hotspots->pdata[i]);
    }
    for (guint i = 0; i < report->findings->len; i++) {
        const Finding *finding = report->findings->pdata[i];

        if (!i || finding->share >= LARGE_FINDING_SHARE)
            add_finding(agenda, finding);
    }
}

Agenda *agenda_new(Profile *profile, const Report *report, bool leading, char **locations)
{
    Agenda *agenda = g_new(Agenda, 1);
    Routines *routines = routines_new(profile);

    *agenda = (Agenda){ profile,
                        report,
                        routines,
                        loops_find(profile, routines),
                        g_ptr_array_new_with_free_func((GDestroyNotify)candidate_free),
                        g_ptr_array_new_with_free_func((GDestroyNotify)series_free),
                        g_hash_table_new(NULL, NULL) };
    for (char **location = locations; location && *location; location++)
        add_location(agenda, *location);
    if (leading)
        add_leading(agenda);
    return agenda;
}

void agenda_free(Agenda *agenda)
{
    g_hash_table_unref(agenda->followed);
    g_ptr_array_unref(agenda->series);
    g_ptr_array_unref(agenda->candidates);
    loops_free(agenda->loops);
    routines_free(agenda->routines);
    g_free(agenda);
}

static bool is_done(const Agenda *agenda, const Candidate *candidate)
{
    for (guint i = 0; i < agenda->series->len; i++) {
        const Series *series = agenda->series->pdata[i];

        if (series->candidate == candidate && !series_is_done(series))
            return false;
    }
    return true;
}

// `saved` may be NULL. It gets the upper end of the largest saving.
static SavingVerdict verdict_on(const Agenda *agenda, const Candidate *candidate, double *saved)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < agenda->series->len; i++) {
        const Series *series = agenda->series->pdata[i];
        Experiment result = series_result(series);

        if (series->candidate == candidate)
            g_ptr_array_add(results, g_memdup2(&result, sizeof result));
    }
    const Experiment *decisive = NULL;
    SavingVerdict verdict = verdict_of_all(
        results, verdict_bar(agenda->report, candidate->finding, candidate->site), &decisive);

    if (saved && decisive)
        *saved = decisive->high;
    return verdict;
}

static bool is_outdone(const Agenda *agenda, const Series *series)
{
    Experiment own = series_result(series);

    for (guint i = 0; own.windows && i < agenda->series->len; i++) {
        const Series *other = agenda->series->pdata[i];
        Experiment result = series_result(other);

        if (other->candidate == series->candidate && !result.problem && result.low > own.high)
            return true;
    }
    return false;
}

static bool is_contradicted(const Agenda *agenda, const Series *series)
{
    for (guint i = 0; i < agenda->series->len; i++) {
        const Series *other = agenda->series->pdata[i];

        if (other->candidate == series->candidate && series_contradicts(other, series))
            return true;
    }
    return false;
}

// A saving can be worth having, and yet explain little of a large blame.
static bool falls_short(const Agenda *agenda, const Candidate *candidate)
{
    double saved = 0;
    SavingVerdict verdict = verdict_on(agenda, candidate, &saved);

    return verdict == SAVING_ACQUITTED ||
           (verdict == SAVING_CONFIRMED && saved < VERDICT_FAIR_PART * candidate_blame(candidate));
}

// Whether the time that it seemed to hold still lacks a culprit: all of its loop has been heard,
// and nothing there saves more than it was blamed for.
static bool leaves_time_unexplained(const Agenda *agenda, const Candidate *cleared)
{
    for (guint i = 0; i < agenda->series->len; i++) {
        const Series *series = agenda->series->pdata[i];
        Experiment result = series_result(series);

        if (series->candidate->group || !candidate_surrounds(cleared, series->candidate->site))
            continue;
        if (!series_is_done(series) ||
            (!result.problem &&
             result.low > candidate_blame(series->candidate) + LEAST_UNEXPLAINED_SHARE))
            return false;
    }
    return cleared->is_next_suspect || candidate_blame(cleared) >= LEAST_UNEXPLAINED_SHARE;
}

static bool can_be_slow(const Agenda *agenda, SiteId site)
{
    Insn insn;

    return profile_decode(agenda->profile, site, &insn) &&
           (insn.has_memory ? insn.loads || insn.stores
                            : insn.op > OP_BRANCH || insn.flow == FLOW_CONDITIONAL);
}

// Only code that the samples or the traces show to run can be the one.
static SiteId next_suspect(const Agenda *agenda, const Candidate *cleared)
{
    const GArray *instructions = agenda->report->instructions;
    SiteId best = NO_ID;
    double best_score = 0;

    for (guint i = 0; i < instructions->len; i++) {
        SiteId site = g_array_index(instructions, Blamed, i).site;
        double score = candidate_surrounds(cleared, site) && can_be_slow(agenda, site)
                           ? location_suspicion(agenda->report, site)
                           : 0;

        if (score > best_score && !is_covered(agenda, site)) {
            best = site;
            best_score = score;
        }
    }
    return best;
}

// Those that no remedy suits are passed over.
static void follow_up(Agenda *agenda, const Candidate *cleared)
{
    g_hash_table_add(agenda->followed, (void *)cleared);
    for (int tries = 0; tries < MOST_NEXT_SUSPECTS; tries++) {
        SiteId site = next_suspect(agenda, cleared);

        if (site == NO_ID)
            return;
        Candidate *candidate = candidate_new(agenda->report, agenda->loops, site, NULL);

        candidate->is_next_suspect = true;
        if (!add_candidate(agenda, candidate))
            return;
    }
}

void agenda_review(Agenda *agenda)
{
    for (guint i = 0; i < agenda->series->len; i++) {
        Series *series = agenda->series->pdata[i];

        series->contradicted = is_contradicted(agenda, series);
    }
    // A contradicted series has no result, and so outdoes none.
    for (guint i = 0; i < agenda->series->len; i++) {
        Series *series = agenda->series->pdata[i];

        series->outdone = is_outdone(agenda, series);
    }
    for (guint i = 0;
         i < agenda->candidates->len && g_hash_table_size(agenda->followed) < MOST_NEXT_SUSPECTS;
         i++) {
        const Candidate *candidate = agenda->candidates->pdata[i];

        if (!candidate->location && !candidate->group &&
            !g_hash_table_contains(agenda->followed, candidate) &&
            leaves_time_unexplained(agenda, candidate) && falls_short(agenda, candidate))
            follow_up(agenda, candidate);
    }
}

void agenda_hurry(Agenda *agenda)
{
    const Hotspot *first =
        agenda->report->hotspots->len ? agenda->report->hotspots->pdata[0] : NULL;

    for (guint i = 0; first && i < agenda->series->len; i++) {
        Series *series = agenda->series->pdata[i];
        const Candidate *candidate = series->candidate;
        bool leads = candidate->group
                         ? candidate->group->hotspot == first
                         : candidate->finding == hotspot_main_finding(agenda->report, first);

        if (!candidate->location && !leads)
            series->most_readings = 1;
    }
}

unsigned agenda_readings_wanted(const Agenda *agenda)
{
    unsigned count = 0;

    for (guint i = 0; i < agenda->series->len; i++) {
        const Series *series = agenda->series->pdata[i];

        count += series_is_done(series) ? 0 : series->most_readings - series->readings->len;
    }
    return count;
}

unsigned agenda_candidates_done(const Agenda *agenda)
{
    unsigned count = 0;

    for (guint i = 0; i < agenda->candidates->len; i++)
        count += is_done(agenda, agenda->candidates->pdata[i]);
    return count;
}

// Nobody asked about a next suspect, so it is mentioned only if it is confirmed or had blame.
static bool is_worth_keeping(const Agenda *agenda, const Candidate *candidate)
{
    return !candidate->is_next_suspect || candidate_blame(candidate) >= LEAST_SHARE ||
           verdict_on(agenda, candidate, NULL) == SAVING_CONFIRMED;
}

void agenda_finish(Agenda *agenda, ExperimentProblem failure, const char *detail)
{
    for (guint i = 0; i < agenda->series->len; i++) {
        Series *series = agenda->series->pdata[i];

        if (!series_is_done(series))
            series->problem = series->problem ?: failure;
        Experiment result = series_result(series);

        result.detail = result.problem == PROBLEM_OTHER ? detail : NULL;
        if (is_worth_keeping(agenda, series->candidate))
            profile_add_experiment(agenda->profile, result);
    }
}
