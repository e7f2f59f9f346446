#include "report/weight.h"

#include "profile/event_kind.h"

// A clock's samples each weigh 1 if perf was told to leave their periods out.
WeightUnit weight_unit(const Report *report)
{
    if (report->profile->run.origin == ORIGIN_LISTING ||
        (report->event != NO_ID && profile_event(report->profile, report->event)->weighs_latency))
        return WEIGHT_RELATIVE;
    if (!event_name_is_clock(report->event_name))
        return WEIGHT_EVENTS;
    return report->samples && report->weight == (double)report->samples ? WEIGHT_RELATIVE
                                                                        : WEIGHT_NS;
}
