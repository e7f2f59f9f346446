#include "import/listing/samples.h"

#include "base/units.h"
#include "import/listing/column.h"
#include "import/listing/heading.h"
#include "profile/event_kind.h"

#include <math.h>

#define MAX_EVENTS 64
#define MAX_COUNT 1e12
#define WHOLE_PERCENT 105 // with room for rounding
// perf rounds each row to 0.01%, so it takes 400 sampled rows, all rounded down, to lose 2%.
#define LEAST_WHOLE_PERCENT 98

// One section's figures for one event.
typedef struct {
    const Section *section;
    FigureColumn column;
    EventId event;
    uint64_t samples; // that its percentages are of, or 0 if unknown
    bool is_further;  // an earlier series has the same heading
} EventSeries;

static void clear_series(void *series)
{
    g_free(((EventSeries *)series)->column.values);
}

// An event with no name is taken to be time. NO_ID past the limit.
static EventId event_named(Profile *profile, const char *name)
{
    for (EventId id = 0; id < profile->events->len; id++)
        if (g_strcmp0(profile_event(profile, id)->name, name) == 0)
            return id;
    if (profile->events->len == MAX_EVENTS) {
        profile_warn(profile, "Only the first %u events of the listing were read.", MAX_EVENTS);
        return NO_ID;
    }
    return profile_add_event(profile, name, name ? event_kind_of(name) : EVENT_TIME);
}

// An event may have several columns, such as a count and a percentage, or flat and cumulative
// time. The first with anything in it is the one, unless it is whole numbers that peak elsewhere
// than the percentages beside them: those are line numbers.
static FigureColumn *choose_column(FigureColumn *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const FigureColumn *beside = &columns[MIN(i + 1, count - 1)];
        bool disagrees = columns[i].kind == FIGURE_WHOLE && beside->kind != FIGURE_WHOLE &&
                         beside->values[columns[i].peak] < beside->values[beside->peak];

        if (columns[i].sum > 0 && !disagrees)
            return &columns[i];
    }
    return NULL;
}

static void add_series(Profile *profile, const Section *section, GArray *all)
{
    g_autoptr(GArray) columns = columns_of(section);
    g_auto(GStrv) names = section->events ? heading_split_events(section->events) : NULL;
    guint events = names ? g_strv_length(names) : 1, width = MAX(columns->len / events, 1);

    for (guint i = 0; i < MIN(events, columns->len); i++) {
        FigureColumn *column = choose_column(&g_array_index(columns, FigureColumn, i * width),
                                             section->has_cumulative ? 1 : width);
        EventId event = column ? event_named(profile, names ? names[i] : NULL) : NO_ID;

        if (event == NO_ID)
            continue;
        EventSeries series = {
            section, *column, event, i || section->is_global ? 0 : section->samples,
            all->len && g_array_index(all, EventSeries, all->len - 1).section->part == section->part
        };
        g_array_append_val(all, series);
        column->values = NULL;
    }
}

static bool has_counts(const EventSeries *series)
{
    return series->column.kind == FIGURE_WHOLE && !series->section->has_periods;
}

static bool has_percentages(const EventSeries *series)
{
    return series->column.kind == FIGURE_FRACTION && series->column.sum <= WHOLE_PERCENT;
}

static bool has_known_samples(const EventSeries *series)
{
    return has_counts(series) || (has_percentages(series) && series->samples);
}

// Percentages that add up to too much are each of their own function, so they cannot be compared
// as they stand. A function's least percentage is at least one sample, and perf prints the hotter
// functions first, so none has fewer samples than `later_scale` gave those after it.
static double weight_scale(Profile *profile, const EventSeries *series, double event_percent,
                           double *later_scale)
{
    if (!has_percentages(series))
        return 1;
    if (series->samples)
        return (double)series->samples / 100;
    if (event_percent <= WHOLE_PERCENT)
        return 1;
    profile_warn(profile, "The listing's percentages are each of one function, so the functions' "
                          "weights are estimates. `perf annotate -n` prints exact counts.");
    return *later_scale = MAX(1 / series->column.least, *later_scale);
}

static void add_tallies(Profile *profile, const EventSeries *series, double scale)
{
    Event *event = profile_event(profile, series->event);
    bool exact = event->name && event_name_is_precise(event->name);
    Sample sample = { series->event, NO_ID, .stack = NO_ID,
                      .kind = exact ? SAMPLE_EXACT : SAMPLE_SKIDDED };
    uint64_t stated = event->samples + (series->is_further ? 0 : series->samples);

    event->samples_unknown |= !has_known_samples(series);
    for (guint i = 0; i < series->section->entries->len; i++) {
        double weight = series->column.values[i] * scale;
        double count = has_known_samples(series) ? CLAMP(round(weight), 1, MAX_COUNT) : 1;

        sample.site = section_entry(series->section, i)->site;
        if (weight > 0)
            profile_add_samples(profile, sample, (uint64_t)count, weight);
    }
    if (series->samples)
        event->samples = stated;
}

// The percentage of its heading's samples that a series holds, or NAN if nothing shows that.
static double percent_read(const EventSeries *series)
{
    if (has_counts(series) && series->samples)
        return 100 * series->column.sum / (double)series->samples;
    return series->column.is_percent ? series->column.sum : NAN;
}

static void warn_of_total(Profile *profile, const EventSeries *series, double percent)
{
    g_autofree char *whole = series->samples
                                 ? g_strdup_printf(" of the %s samples that their heading gives",
                                                   units_count(series->samples).text)
                                 : NULL;

    profile_warn(profile, "The rows from line %u on add up to %s%s. %s",
                 section_entry(series->section, 0)->row.line, units_percent(percent / 100).text,
                 whole ?: "",
                 percent < 100 ? "The rest is not in this text or could not be read, so shares are "
                                 "of these rows only."
                               : "Some rows are repeated or misread, so the shares may be wrong.");
}

// Compares the rows under each heading with 100%, and warns of the first total that is off. Without
// a heading's count, more than 100% is several functions, which weight_scale() deals with.
static void check_totals(Profile *profile, const GArray *all)
{
    const EventSeries *series = &g_array_index(all, EventSeries, 0);

    for (guint start = 0, end; start < all->len; start = end) {
        const EventSeries *first = &series[start];
        double percent = 0;

        for (end = start; end < all->len && (first->section->is_global ||
                                             series[end].section->part == first->section->part);
             end++)
            percent += series[end].event == first->event ? percent_read(&series[end]) : 0;
        if (percent < LEAST_WHOLE_PERCENT || (percent > WHOLE_PERCENT && first->samples)) {
            warn_of_total(profile, first, percent);
            return;
        }
    }
}

void samples_add_sections(Profile *profile, const GArray *sections)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(EventSeries));
    double percents[MAX_EVENTS] = { 0 }, later_scales[MAX_EVENTS] = { 0 };

    g_array_set_clear_func(all, clear_series);
    for (guint i = 0; i < sections->len; i++)
        add_series(profile, &g_array_index(sections, Section, i), all);
    for (guint i = 0; i < all->len; i++) {
        const EventSeries *series = &g_array_index(all, EventSeries, i);

        percents[series->event] += has_percentages(series) ? series->column.sum : 0;
    }
    if (all->len)
        check_totals(profile, all);
    for (guint i = all->len; i--;) {
        const EventSeries *series = &g_array_index(all, EventSeries, i);

        add_tallies(
            profile, series,
            weight_scale(profile, series, percents[series->event], &later_scales[series->event]));
    }
}
