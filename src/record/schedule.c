#include "record/schedule.h"

#include <glib.h>
#include <math.h>

#define WINDOWS_IN_FIRST_SECOND 26
#define GROWTH 0.42 // the power of the time that their number grows with
#define WINDOWS_PER_E_FOLD 30
#define NOVEL_HASTE 0.45
// On 90 loops with rival costs, this gave as many right answers as 20 windows of full length.
#define LONG_WINDOWS 4
#define SHORT_WINDOW_DIVISOR 4
#define ENOUGH_WINDOWS 20 // a one-second run has about as many, and its findings are stable
// Scattered accesses make windows slow. On loops with rival costs, 12 such windows gave the same
// first findings as 22.
#define ENOUGH_PAUSE_NS 2.5e8
#define FAMILIAR_DELAY 3 // then code that windows have run waits this much longer
#define LEAST_EFFORT 0.15
// With many busy threads CPU time runs fast, and all of them wait while one has a window.
#define FREE_PAUSE_NS 8e8
#define MOST_PAUSED_SHARE 0.12
// A server's 99th percentile of latency stays its own while well under 1% of its requests meet a
// pause. With the default limit of 2 ms, these allow 0.5% of the time.
#define LIMITED_PAUSES_PER_S 2.5
#define FREE_LIMITED_PAUSES 4

unsigned schedule_length_divisor(const Schedule *schedule)
{
    return schedule->effort < LONG_WINDOWS ? 1 : SHORT_WINDOW_DIVISOR;
}

// Whether new places now matter more than further looks at known ones.
static bool has_enough(const Schedule *schedule)
{
    return schedule->effort >= ENOUGH_WINDOWS ||
           (!schedule->keeps_pace && (double)schedule->paused_ns >= ENOUGH_PAUSE_NS);
}

void schedule_add_cpu(Schedule *schedule, uint64_t cpu_ns)
{
    schedule->cpu_ns += cpu_ns;
}

static double interval_ns(const Schedule *schedule)
{
    double seconds = (double)schedule->cpu_ns / 1e9;

    return 1e9 * MAX(pow(seconds, 1 - GROWTH) / (GROWTH * WINDOWS_IN_FIRST_SECOND),
                     seconds / WINDOWS_PER_E_FOLD);
}

static double allowed_pause_ns(const Schedule *schedule, double wall_ns)
{
    if (schedule->max_pause_ns)
        return (double)schedule->max_pause_ns *
               (FREE_LIMITED_PAUSES + LIMITED_PAUSES_PER_S * wall_ns / 1e9);
    return FREE_PAUSE_NS + MOST_PAUSED_SHARE * wall_ns;
}

bool schedule_is_due(const Schedule *schedule, uint64_t wall_ns, bool novel)
{
    double familiar = has_enough(schedule) && !schedule->keeps_pace ? FAMILIAR_DELAY : 1;
    double wait_ns = schedule->wait * interval_ns(schedule) * (novel ? NOVEL_HASTE : familiar);

    return (double)(schedule->cpu_ns - schedule->last_cpu_ns) >= wait_ns &&
           (double)schedule->paused_ns <= allowed_pause_ns(schedule, (double)wall_ns);
}

void schedule_took(Schedule *schedule, uint64_t pause_ns, double effort, double chance)
{
    schedule->last_cpu_ns = schedule->cpu_ns;
    schedule->paused_ns += pause_ns;
    schedule->effort += effort;
    schedule->wait = CLAMP(effort, LEAST_EFFORT, 1) * (0.5 + chance);
}
