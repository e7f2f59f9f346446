#include "profile/event_kind.h"

#include "profile/event_name.h"

typedef struct {
    const char *pattern;
    EventKind kind;
} EventRule;

// The first match decides, and case is ignored. Stall cycles come first: they count only some of
// the time, although their names speak of cycles and misses.
static const EventRule rules[] = {
    { "stall|cycle_activity|pending|walk_(active|duration)", EVENT_OTHER },
    { "^faults|(page|minor|major)[-_ ]fault", EVENT_PAGE_FAULT },
    { "br(anch|n)?[-_ ]?(load-)?mis|mispred|_misp", EVENT_BRANCH_MISS },
    // A miss in fetching instructions is not the doing of a load or store.
    { "i[-_]?cache|itlb|l1i|frontend|(?<![a-z])ic_", EVENT_OTHER },
    { "tlb.*miss|miss.*tlb", EVENT_TLB_MISS },
    { "(cache|llc|l[123]d?|node)[-_. ].*miss", EVENT_CACHE_MISS },
    { "(^|[/:]|(cpu|ref|bus)[-_ ])cycles|(cpu|task)-clock|cpu_clk|ls_not_halted_cyc", EVENT_TIME },
    { "clockticks|cpu time|ibs_op", EVENT_TIME },
};

EventKind event_kind_of(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (g_regex_match_simple(rules[i].pattern, name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return rules[i].kind;
    return EVENT_OTHER;
}

// What follows the name of a hybrid CPU's kind of core, or NULL if there is none.
static const char *after_core_kind(const char *name)
{
    return name && g_str_has_prefix(name, "cpu_") ? strchr(name, '/') : NULL;
}

bool event_names_are_twins(const char *one, const char *other)
{
    const char *rest = after_core_kind(one);

    return rest && g_strcmp0(rest, after_core_kind(other)) == 0;
}

bool event_name_is_clock(const char *name)
{
    return name && (strstr(name, "cpu-clock") || strstr(name, "task-clock"));
}

// One p asks only for a constant skid, and perf's clocks ignore the request.
bool event_name_is_precise(const char *name)
{
    EventModifiers modifiers = event_name_parse(name).modifiers;

    return (modifiers.precision > 1 || modifiers.most_precise) && !event_name_is_clock(name);
}
