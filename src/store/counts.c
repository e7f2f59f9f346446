#include "store/counts.h"

#include <math.h>

GArray *rows_of_counting(const Profile *profile)
{
    return g_array_append_vals(g_array_new(false, false, sizeof(Counting)), &profile->counting,
                               profile->counting.done);
}

bool rows_add_counting(Profile *profile, const void *row)
{
    bool is_first = !profile->counting.done;

    profile->counting = *(const Counting *)row;
    profile->counting.done = true;
    return is_first;
}

bool rows_add_count(Profile *profile, const void *row)
{
    const Count *count = row;

    profile_add_count(profile, *count);
    return profile->counting.done && count->taken <= count->executions;
}

bool rows_add_observation(Profile *profile, const void *row)
{
    const Observation *observation = row;

    profile_add_observation(profile, *observation);
    return profile->counting.done && observation->value >= 0 && observation->value <= 0x1p64 &&
           observation->running >= 0 && observation->running <= 1 &&
           fabs(observation->user) <= 0x1p64 && fabs(observation->kernel) <= 0x1p64;
}

bool rows_add_repeat(Profile *profile, const void *row)
{
    g_array_append_vals(profile->repeats, row, 1);
    return true;
}
