#include "analysis/diff/warn.h"

#define LEAST_SHARED_PART 0.25 // for two profiles to be of one program

// Under one name, a program may have been rewritten line by line. Under two, sharing a function
// called main means nothing.
static bool are_related(const Report *old, const Report *new)
{
    bool by_line = g_strcmp0(old->profile->run.program, new->profile->run.program);

    return places_shared(old, new->profile, by_line) >= LEAST_SHARED_PART ||
           places_shared(new, old->profile, by_line) >= LEAST_SHARED_PART;
}

static const char *arguments_of(const Run *run)
{
    return run->command ? strchrnul(run->command, ' ') : NULL;
}

static bool differ(const char *one, const char *other)
{
    return one && other && !g_str_equal(one, other);
}

static void warn_if(GPtrArray *warnings, bool condition, const char *warning)
{
    if (condition)
        g_ptr_array_add(warnings, g_strdup(warning));
}

GPtrArray *diff_warnings(const Report *const reports[SIDE_COUNT])
{
    const Run *old = &reports[SIDE_OLD]->profile->run, *new = &reports[SIDE_NEW]->profile->run;
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);

    warn_if(warnings, !are_related(reports[SIDE_OLD], reports[SIDE_NEW]),
            "The two profiles look unrelated: little of the hot code of either is in the other.");
    warn_if(warnings, differ(arguments_of(old), arguments_of(new)),
            "The two runs had different arguments, so they may have done different work.");
    warn_if(warnings,
            old->wait_status != -1 && new->wait_status != -1 &&
                old->wait_status != new->wait_status,
            "The two runs ended with different statuses, so one may have stopped early.");
    warn_if(warnings, differ(old->cpu_name, new->cpu_name),
            "The two runs were on different kinds of CPU.");
    for (Side side = 0; side < SIDE_COUNT; side++)
        for (guint i = 0; i < reports[side]->warnings->len; i++)
            g_ptr_array_add(warnings,
                            g_strconcat(side == SIDE_OLD ? "Old profile: " : "New profile: ",
                                        reports[side]->warnings->pdata[i], NULL));
    return warnings;
}
