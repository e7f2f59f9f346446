#include "perf/spec.h"

#include "base/error.h"
#include "perf/names.h"

#define MOST_EVENTS 8
#define MOST_PRECISE 3

// Tries the kernel's numbers until one has the name.
static bool find_named(const char *name, struct perf_event_attr *attr)
{
    static const uint32_t types[] = { PERF_TYPE_SOFTWARE, PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE };
    enum { COUNTERS = PERF_COUNT_HW_MAX, CACHE_FORMS = 2 * PERF_COUNT_HW_CACHE_OP_MAX };

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        for (unsigned n = 0; n < COUNTERS * CACHE_FORMS; n++) {
            unsigned form = n / COUNTERS;

            attr->type = types[i];
            attr->config = n % COUNTERS | form / 2 << 8 | form % 2 << 16;

            g_autofree char *known = perf_attr_name(attr);
            if (g_str_equal(known, name))
                return !strchr(name, '/');
        }
    }
    return false;
}

static bool find_counter(const char *name, struct perf_event_attr *attr)
{
    guint64 code;

    if (name[0] != 'r' || !g_ascii_string_to_unsigned(name + 1, 16, 0, G_MAXUINT64, &code, NULL))
        return find_named(name, attr);
    attr->type = PERF_TYPE_RAW;
    attr->config = code;
    return true;
}

static bool apply_modifiers(const char *letters, struct perf_event_attr *attr)
{
    unsigned precision = 0;

    for (const char *letter = letters; *letter; letter++)
        precision += *letter == 'p';
    attr->precise_ip = precision & MOST_PRECISE;
    attr->exclude_kernel = strchr(letters, 'u') && !strchr(letters, 'k');
    attr->exclude_user = strchr(letters, 'k') && !strchr(letters, 'u');
    return precision <= MOST_PRECISE && !letters[strspn(letters, "puk")];
}

static bool parse_one(const char *text, PerfSpec *spec, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);

    *spec = (PerfSpec){ .attr.size = sizeof spec->attr };
    g_strlcpy(spec->name, text, sizeof spec->name);
    if (!parts[0] || !find_counter(parts[0], &spec->attr))
        return error_set(error, ERROR_USAGE,
                         "there is no event '%s'; try cpu-clock, cycles, cache-misses, "
                         "branch-misses or a raw code such as r81d0",
                         text);
    return !parts[1] || apply_modifiers(parts[1], &spec->attr) ||
           error_set(error, ERROR_USAGE,
                     "in '%s', only u, k and up to three p may follow the colon", text);
}

GArray *perf_spec_parse(const char *text, GError **error)
{
    g_auto(GStrv) names = g_strsplit(text, ",", MOST_EVENTS + 1);
    g_autoptr(GArray) specs = g_array_new(false, false, sizeof(PerfSpec));
    guint count = g_strv_length(names);

    if (!count || count > MOST_EVENTS) {
        error_set(error, ERROR_USAGE, "-e takes from 1 to %d events", MOST_EVENTS);
        return NULL;
    }
    g_array_set_size(specs, count);
    for (guint i = 0; i < count; i++)
        if (!parse_one(names[i], &g_array_index(specs, PerfSpec, i), error))
            return NULL;
    return g_steal_pointer(&specs);
}

bool perf_spec_is_clock(const PerfSpec *spec)
{
    return spec->attr.type == PERF_TYPE_SOFTWARE && (spec->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
                                                     spec->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}
