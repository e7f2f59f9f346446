#include "view/words.h"

#include "view/counts.h"

#include <stdio.h>

#define MUCH_UNNAMED 0.25

static const struct {
    const char *id, *words;
} roles[] = {
    [ROLE_CHAIN_LINK] = { "chain-link", "a link of the same chain" },
    [ROLE_BLOCKING_STORE] = { "blocking-store", "the store that it waits for" },
    [ROLE_FEEDS_BRANCH] = { "feeds-branch", "feeds the branch" },
    [ROLE_SHARES_LINE] = { "shares-line", "another thread's use of the cache line" },
    [ROLE_NEXT_LIMIT] = { "next-limit", "would set the pace next" },
    [ROLE_CROWDS] = { "crowds", "its misses slow the culprit's" },
    [ROLE_RUNNER_UP] = { "runner-up", "may be the culprit instead" },
};

const char *words_evidence(Evidence evidence, Confidence confidence)
{
    static const char *const unsure[] = { "inferred, unsure", "traced, unsure",
                                          "measured, unsure" };

    return confidence == CONFIDENCE_LOW ? unsure[evidence] : evidence_id(evidence);
}

const char *words_role_id(Role role)
{
    return roles[role].id;
}

const char *words_role(Role role)
{
    return roles[role].words;
}

Quantity words_figure(double number)
{
    static const char *const prefixes[] = { "", " k", " M", " G", " T" };
    Quantity result;
    size_t prefix = 0;

    for (; number >= 999.5 && prefix + 1 < G_N_ELEMENTS(prefixes); prefix++)
        number /= 1000;
    snprintf(result.text, sizeof result.text, "%.3g%s", number, prefixes[prefix]);
    return result;
}

const char *words_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

const char *words_title(const Profile *profile)
{
    static const char *const origins[] = {
        [ORIGIN_RECORDING] = "recording",
        [ORIGIN_PERF_DATA] = "perf.data",
        [ORIGIN_LISTING] = "listing",
    };

    return profile->run.program ? profile->run.program : origins[profile->run.origin];
}

static void add_times(GString *summary, const Run *run)
{
    if (run->cpu_ns)
        g_string_append_printf(summary, "%s on the CPU%s", units_duration((double)run->cpu_ns).text,
                               run->wall_ns ? " in " : ", ");
    if (run->wall_ns)
        g_string_append_printf(summary, "%s, ", units_duration((double)run->wall_ns).text);
}

static void add_counts(GString *summary, const Report *report)
{
    const Counting *counting = &report->profile->counting;
    uint64_t instructions = report->counted->total.of[WORK_INSTRUCTIONS];

    g_string_append_printf(summary, "%s instruction%s counted", units_count(instructions).text,
                           words_plural(instructions));
    if (counting->threads > counting->processes)
        g_string_append_printf(summary, " in %s threads", units_count(counting->threads).text);
    if (counting->processes > 1)
        g_string_append_printf(summary, " %s %s processes",
                               counting->threads > counting->processes ? "of" : "in",
                               units_count(counting->processes).text);
}

char *words_summary(const Report *report)
{
    guint rows = report->profile->listing->len;
    GString *summary = g_string_new(NULL);

    if (profile_run_count(report->profile) > 1)
        g_string_append_printf(summary, "%s runs, together ",
                               units_count(profile_run_count(report->profile)).text);
    add_times(summary, &report->profile->run);
    if (report->counted)
        add_counts(summary, report);
    if (report_only_counts(report))
        return g_string_free(summary, false);
    g_string_append(summary, report->counted ? ", " : "");
    if (rows)
        g_string_append_printf(summary, "%s instruction%s, ", units_count(rows).text,
                               words_plural(rows));
    if (report_counts_samples(report))
        g_string_append_printf(summary, "%s sample%s", units_count(report->samples).text,
                               words_plural(report->samples));
    else
        g_string_append(summary, rows ? "percentages only" : "no samples");
    if (report->event_name)
        g_string_append_printf(summary, " (%s)", report->event_name);
    if (report->windows)
        g_string_append_printf(summary, ", %s trace window%s", units_count(report->windows).text,
                               words_plural(report->windows));
    return g_string_free(summary, false);
}

char *words_pauses(const Profile *profile)
{
    uint64_t longest_ns = 0, total_ns = 0;

    for (guint i = 0; i < profile->windows->len; i++) {
        longest_ns = MAX(longest_ns, profile_window(profile, i)->pause_ns);
        total_ns += profile_window(profile, i)->pause_ns;
    }
    return total_ns
               ? g_strdup_printf("The windows paused it for %s in all; the longest pause was %s.",
                                 units_duration((double)total_ns).text,
                                 units_duration((double)longest_ns).text)
               : NULL;
}

char *words_unnamed(const Report *report)
{
    const Profile *profile = report->profile;
    g_autofree double *shares = g_new0(double, profile->objects->len);
    ObjectId most = NO_ID;

    for (guint i = 0; i < report->instructions->len; i++) {
        const Blamed *blamed = &g_array_index(report->instructions, Blamed, i);
        ObjectId id = profile_site(profile, blamed->site)->object;
        const Object *object = profile_object(profile, id);

        if (object->kind != OBJECT_FILE || object->problem ||
            profile_function_name(profile, blamed->site))
            continue;
        shares[id] += blamed->share;
        if (most == NO_ID || shares[id] > shares[most])
            most = id;
    }
    if (most == NO_ID || shares[most] < MUCH_UNNAMED)
        return NULL;
    return g_strdup_printf(
        "%s of the blame is in code of %s that has no symbols. For names and "
        "lines, install its debug package or build it with -g, and record again.",
        units_percent(shares[most]).text, place_base_name(profile_object(profile, most)->path));
}

char *words_iterations(const Report *report, LoopId id)
{
    const CountedLoop *loop = report->counted ? &report->counted->of_loop[id] : NULL;

    if (!loop || !loop->iterations)
        return NULL;
    TimeText time = counts_time(report->counted, loop->share, loop->iterations);
    return g_strdup_printf("%s iteration%s%s%s", units_count(loop->iterations).text,
                           words_plural(loop->iterations), *time.text ? " of " : "", time.text);
}
