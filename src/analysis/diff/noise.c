#include "analysis/diff/noise.h"

#include "analysis/diff/batches.h"
#include "base/compare.h"

#include <math.h>

// How often two recordings of one program may show a change in the total, and in any row of a
// table. With three tables, they then show some change in one pair out of 40.
#define TOTAL_FALSE_ALARMS 0.01
#define TABLE_FALSE_ALARMS 0.005
// The least that a whole recording is taken to differ from the next (a standard deviation), for the
// clock, the neighbours and the layout of memory. No number of repeats within one can show that.
// It is a choice: a quiet machine's runs differ by 1 to 2%.
#define LEAST_DRIFT 0.015
// Below this, t's tail is so long that a second run would hide changes that one run shows.
#define LEAST_FREEDOM 4

typedef struct {
    double of[MOST_BATCHES];
} Batches;

typedef struct {
    const Report *report;
    double total; // for one run, in the comparison's unit
    Batching batching;
    uint32_t *landing_of_site;
    double *shares;   // of each landing place
    Batches *batches; // each landing place's share, as if all the runs were like that batch's
    Batches whole;
} Sampled;

struct Noise {
    Sampled sides[SIDE_COUNT];
    uint32_t landing_count;
};

// A row's blame from the samples of one landing place: new less old.
typedef struct {
    uint32_t landing, row;
    double growth;
} Shift;

// Wallace's approximation, solved for t.
double noise_critical_value(double chance, double freedom)
{
    double low = 0, high = 10;

    while (high - low > 1e-6) {
        double middle = (low + high) / 2;

        *(erfc(middle / M_SQRT2) > chance ? &low : &high) = middle;
    }
    if (isinf(freedom))
        return high;
    double z = high * (8 * freedom + 3) / (8 * freedom + 1);
    return sqrt(freedom * expm1(z * z / freedom));
}

static GArray *landing_spots(const Report *report)
{
    GArray *spots = g_array_new(false, false, sizeof(Spot));

    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        Spot spot =
            spot_at_line(report->profile, tally->sample.site, tally->weight / report->weight);

        g_array_append_val(spots, spot);
    }
    return spots;
}

// Time that belongs to no thread is taken to be the same in every run.
static void add_to_batches(Sampled *side, const Spot *spot, ThreadId thread)
{
    const Batching *batching = &side->batching;
    unsigned run = profile_run_of_thread(side->report->profile, thread);

    for (unsigned batch = 0; batch < batching->count; batch++) {
        double share = run == NO_ID ? spot->weight
                       : batching->batch_of_run[run] == batch
                           ? spot->weight * batching->run_count / batching->sizes[batch]
                           : 0;

        side->batches[spot->place].of[batch] += share;
        side->whole.of[batch] += share;
    }
}

static Sampled sampled_of(const Report *report, WeightUnit unit, bool fastest, const GArray *spots,
                          uint32_t landing_count)
{
    unsigned runs = profile_run_count(report->profile);
    Sampled side = { .report = report,
                     .total = unit == WEIGHT_RELATIVE ? 1 : report->weight / runs,
                     .batching = batching_of(report, fastest),
                     .landing_of_site = g_new(uint32_t, report->profile->sites->len),
                     .shares = g_new0(double, landing_count),
                     .batches = g_new0(Batches, landing_count) };

    for (SiteId site = 0; site < report->profile->sites->len; site++)
        side.landing_of_site[site] = NO_ID;
    for (guint i = 0; i < spots->len; i++) {
        const Spot *spot = &g_array_index(spots, Spot, i);

        side.landing_of_site[spot->site] = spot->place;
        side.shares[spot->place] += spot->weight;
        add_to_batches(&side, spot, ((const Tally *)report->tallies->pdata[i])->sample.thread);
    }
    return side;
}

Noise *noise_new(const Report *const reports[SIDE_COUNT], WeightUnit unit)
{
    GArray *spots[] = { landing_spots(reports[SIDE_OLD]), landing_spots(reports[SIDE_NEW]) };
    bool fastest = unit != WEIGHT_RELATIVE && batching_can_choose(reports[SIDE_OLD]) &&
                   batching_can_choose(reports[SIDE_NEW]);
    Noise *noise = g_new(Noise, 1);

    noise->landing_count = places_match(reports, spots);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        noise->sides[side] =
            sampled_of(reports[side], unit, fastest, spots[side], noise->landing_count);
        g_array_unref(spots[side]);
    }
    return noise;
}

void noise_free(Noise *noise)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        batching_clear(&noise->sides[side].batching);
        g_free(noise->sides[side].landing_of_site);
        g_free(noise->sides[side].shares);
        g_free(noise->sides[side].batches);
    }
    g_free(noise);
}

unsigned noise_used_runs(const Noise *noise, Side side)
{
    return noise->sides[side].batching.used_runs;
}

static double used_part(const Sampled *side)
{
    return (double)side->batching.used_runs / side->batching.run_count;
}

// A row's share, as if all the runs were like those that are used.
static double mean_share(const Sampled *side, const Batches *row)
{
    double sum = 0;

    for (unsigned batch = 0; batch < side->batching.count; batch++)
        sum += row->of[batch] * side->batching.sizes[batch];
    return sum / side->batching.used_runs;
}

// Samples come at fixed intervals, so their total is good to one sample, and their split binomial.
static double least_variance(const Sampled *side, double share)
{
    double samples = (double)side->report->samples * used_part(side);

    if (!report_counts_samples(side->report))
        return NAN;
    return pow(side->total, 2) * (share * MAX(1 - share, 0) / samples + 1 / pow(samples, 2) +
                                  pow(LEAST_DRIFT * share, 2));
}

// Of the mean. Runs that were chosen for being fast vary less than their mean does, so those that
// were left out count as if they were like the slowest batch (winsorising).
static double measured_variance(const Sampled *side, const Batches *row)
{
    unsigned count = side->batching.count;
    double mean = mean_share(side, row), squares = 0;

    if (count == 1)
        return 0;
    for (unsigned batch = 0; batch < count; batch++)
        squares += pow(row->of[batch] - mean, 2);
    return pow(side->total, 2) *
           (squares / (count * (count - 1)) +
            (1 - used_part(side)) * pow(row->of[count - 1] - mean, 2) / side->batching.used_runs);
}

// The measured spread includes that of sampling, so the larger of the two bounds holds. The degrees
// of freedom are Welch's.
static Change compare(const Noise *noise, const Batches rows[SIDE_COUNT], double chance)
{
    double least = 0, measured = 0, spread_of_variance = 0;
    Change change;

    for (Side id = 0; id < SIDE_COUNT; id++) {
        const Sampled *side = &noise->sides[id];
        bool repeated = side->batching.count > 1;
        // One run differs from the next as much as those of the other side do.
        double variance = repeated ? measured_variance(side, &rows[id])
                                   : measured_variance(&noise->sides[!id], &rows[!id]) *
                                         noise->sides[!id].batching.count;
        unsigned batches = repeated ? side->batching.count : noise->sides[!id].batching.count;

        change.amounts[id] = mean_share(side, &rows[id]) * side->total;
        least += least_variance(side, mean_share(side, &rows[id]));
        measured += variance;
        spread_of_variance += variance > 0 ? pow(variance, 2) / (batches - 1) : 0;
    }
    change.noise = noise_critical_value(chance, INFINITY) * sqrt(least);
    if (measured > 0) {
        double freedom = MAX(pow(measured, 2) / spread_of_variance, LEAST_FREEDOM);

        change.noise = fmax(change.noise, noise_critical_value(chance, freedom) * sqrt(measured));
    }
    return change;
}

Change noise_compare_totals(const Noise *noise)
{
    const Batches wholes[] = { noise->sides[SIDE_OLD].whole, noise->sides[SIDE_NEW].whole };

    return compare(noise, wholes, TOTAL_FALSE_ALARMS);
}

static uint32_t landing_of(const Sampled *side, const Credit *credit)
{
    uint32_t landing = credit->landed == NO_ID ? NO_ID : side->landing_of_site[credit->landed];

    return landing != NO_ID && side->shares[landing] > 0 ? landing : NO_ID;
}

// In each batch, a row is taken to get the same part of a landing place's samples.
static void add_credit(const Sampled *side, const Credit *credit, Batches *row)
{
    uint32_t landing = landing_of(side, credit);

    for (unsigned batch = 0; batch < side->batching.count; batch++)
        row->of[batch] += credit->share * (landing == NO_ID ? side->whole.of[batch]
                                                            : side->batches[landing].of[batch] /
                                                                  side->shares[landing]);
}

static int compare_shifts(gconstpointer a, gconstpointer b)
{
    const Shift *one = a, *other = b;

    return compare_ids(one->landing, other->landing) ?: compare_ids(one->row, other->row);
}

// One for each landing place and row, in that order.
static GArray *find_shifts(const Noise *noise, GArray *const credits[SIDE_COUNT])
{
    GArray *shifts = g_array_new(false, false, sizeof(Shift));
    guint kept = 0;

    for (Side id = 0; id < SIDE_COUNT; id++) {
        for (guint i = 0; i < credits[id]->len; i++) {
            const Credit *credit = &g_array_index(credits[id], Credit, i);
            Shift shift = { landing_of(&noise->sides[id], credit), credit->row,
                            (id == SIDE_NEW ? 1 : -1) * credit->share * noise->sides[id].total };

            if (shift.landing != NO_ID)
                g_array_append_val(shifts, shift);
        }
    }
    g_array_sort(shifts, compare_shifts);

    Shift *all = (Shift *)shifts->data;
    for (guint i = 0; i < shifts->len; i++) {
        if (kept && !compare_shifts(&all[kept - 1], &all[i]))
            all[kept - 1].growth += all[i].growth;
        else
            all[kept++] = all[i];
    }
    return g_array_set_size(shifts, kept);
}

// What some rows gain from a landing place and others lose was only passed between them.
static void add_passed_blame(const Shift *first, const Shift *end, Change *changes)
{
    double gained = 0, lost = 0;

    for (const Shift *shift = first; shift < end; shift++)
        *(shift->growth > 0 ? &gained : &lost) += fabs(shift->growth);
    for (const Shift *shift = first; gained > 0 && lost > 0 && shift < end; shift++)
        changes[shift->row].noise +=
            fabs(shift->growth) * MIN(gained, lost) / (shift->growth > 0 ? gained : lost);
}

static void add_windows_noise(const Noise *noise, GArray *const credits[SIDE_COUNT],
                              Change *changes)
{
    g_autoptr(GArray) shifts = find_shifts(noise, credits);
    const Shift *all = (Shift *)shifts->data;

    for (guint first = 0, end = 0; first < shifts->len; first = end) {
        while (end < shifts->len && all[end].landing == all[first].landing)
            end++;
        add_passed_blame(&all[first], &all[end], changes);
    }
}

// Every row is another chance of a false alarm, so they share the allowance (Bonferroni's rule).
Change *noise_compare_rows(const Noise *noise, GArray *const credits[SIDE_COUNT],
                           uint32_t row_count)
{
    g_autofree Batches *rows = g_new0(Batches, (size_t)row_count * SIDE_COUNT);
    Change *changes = g_new0(Change, row_count);

    for (Side side = 0; side < SIDE_COUNT; side++) {
        for (guint i = 0; i < credits[side]->len; i++) {
            const Credit *credit = &g_array_index(credits[side], Credit, i);

            add_credit(&noise->sides[side], credit, &rows[(size_t)credit->row * SIDE_COUNT + side]);
        }
    }
    for (size_t row = 0; row < row_count; row++)
        changes[row] = compare(noise, &rows[row * SIDE_COUNT], TABLE_FALSE_ALARMS / row_count);
    add_windows_noise(noise, credits, changes);
    return changes;
}
