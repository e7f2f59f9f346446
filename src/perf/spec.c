#include "perf/spec.h"

#include "base/error.h"
#include "profile/event_name.h"

#define MOST_EVENTS 8

static bool parse_one(const char *text, PerfSpec *spec, GError **error)
{
    EventName name = event_name_parse(text);

    if (name.form == EVENT_FORM_OTHER)
        return error_set(error, ERROR_USAGE,
                         "there is no event '%s'; try cpu-clock, cycles, cache-misses, "
                         "branch-misses or a raw code such as r81d0",
                         text);
    if (name.modifiers.others || name.modifiers.precision > EVENT_MOST_PRECISE)
        return error_set(error, ERROR_USAGE,
                         "in '%s', only u, k, P and up to three p may follow the event", text);
    *spec = (PerfSpec){ .most_precise = name.modifiers.most_precise,
                        .attr = { .size = sizeof spec->attr,
                                  .type = name.type,
                                  .config = name.config,
                                  .precise_ip = name.modifiers.precision & EVENT_MOST_PRECISE,
                                  .exclude_user = !name.modifiers.user,
                                  .exclude_kernel = !name.modifiers.kernel } };
    g_strlcpy(spec->name, text, sizeof spec->name);
    g_strlcpy(spec->core_kind, name.core_kind, sizeof spec->core_kind);
    return true;
}

// A comma between slashes separates the terms of one event.
static size_t first_name_length(const char *text)
{
    size_t length = 0;

    for (bool in_terms = false; text[length] && (in_terms || text[length] != ','); length++)
        in_terms ^= text[length] == '/';
    return length;
}

GArray *perf_spec_parse(const char *text, GError **error)
{
    g_autoptr(GArray) specs = g_array_new(false, false, sizeof(PerfSpec));

    while (*text && specs->len < MOST_EVENTS) {
        g_autofree char *name = g_strndup(text, first_name_length(text));
        PerfSpec spec;

        if (!parse_one(name, &spec, error))
            return NULL;
        g_array_append_val(specs, spec);
        text += strlen(name);
        if (!*text++)
            return g_steal_pointer(&specs);
    }
    error_set(error, ERROR_USAGE, "-e takes from 1 to %d events, with a comma between them",
              MOST_EVENTS);
    return NULL;
}

bool perf_spec_is_clock(const PerfSpec *spec)
{
    return spec->attr.type == PERF_TYPE_SOFTWARE && (spec->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
                                                     spec->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}
