#include "profile/event_name.h"

#include <glib.h>
#include <linux/perf_event.h>

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

typedef struct {
    uint32_t type, config;
    const char *name, *alias;
} GenericEvent;

static const GenericEvent generic_events[] = {
    { HARDWARE(CPU_CYCLES), "cycles", "cpu-cycles" },
    { HARDWARE(INSTRUCTIONS), "instructions", NULL },
    { HARDWARE(CACHE_REFERENCES), "cache-references", NULL },
    { HARDWARE(CACHE_MISSES), "cache-misses", NULL },
    { HARDWARE(BRANCH_INSTRUCTIONS), "branches", "branch-instructions" },
    { HARDWARE(BRANCH_MISSES), "branch-misses", NULL },
    { HARDWARE(BUS_CYCLES), "bus-cycles", NULL },
    { HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", "idle-cycles-frontend" },
    { HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", "idle-cycles-backend" },
    { HARDWARE(REF_CPU_CYCLES), "ref-cycles", NULL },
    { SOFTWARE(CPU_CLOCK), "cpu-clock", NULL },
    { SOFTWARE(TASK_CLOCK), "task-clock", NULL },
    { SOFTWARE(PAGE_FAULTS), "page-faults", "faults" },
    { SOFTWARE(CONTEXT_SWITCHES), "context-switches", "cs" },
    { SOFTWARE(CPU_MIGRATIONS), "cpu-migrations", "migrations" },
    { SOFTWARE(PAGE_FAULTS_MIN), "minor-faults", NULL },
    { SOFTWARE(PAGE_FAULTS_MAJ), "major-faults", NULL },
    { SOFTWARE(ALIGNMENT_FAULTS), "alignment-faults", NULL },
    { SOFTWARE(EMULATION_FAULTS), "emulation-faults", NULL },
    { SOFTWARE(DUMMY), "dummy", NULL },
};

// A cache event's name has two parts. Its config has a byte each for the cache, the operation and
// the result, which index these tables.
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
                                      "iTLB",      "branch",    "node" };
static const char *const cache_counts[][2] = { { "loads", "load-misses" },
                                               { "stores", "store-misses" },
                                               { "prefetches", "prefetch-misses" } };

static char *cache_event_name(uint32_t config)
{
    uint32_t cache = config & UINT8_MAX, operation = config >> 8 & UINT8_MAX, result = config >> 16;

    if (cache >= G_N_ELEMENTS(caches) || operation >= G_N_ELEMENTS(cache_counts) || result > 1)
        return NULL;
    return g_strjoin("-", caches[cache], cache_counts[operation][result], NULL);
}

char *event_name_of_generic(uint32_t type, uint64_t config)
{
    uint32_t counter = (uint32_t)config; // on a hybrid CPU, the upper half names the PMU

    for (size_t i = 0; i < G_N_ELEMENTS(generic_events); i++)
        if (generic_events[i].type == type && generic_events[i].config == counter)
            return g_strdup(generic_events[i].name);
    return type == PERF_TYPE_HW_CACHE ? cache_event_name(counter) : NULL;
}

static bool find_cache_event(EventName *event)
{
    event->type = PERF_TYPE_HW_CACHE;
    for (uint32_t cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
        for (uint32_t form = 0; form < 2 * G_N_ELEMENTS(cache_counts); form++) {
            event->config = cache | form / 2 << 8 | form % 2 << 16;

            g_autofree char *name = cache_event_name((uint32_t)event->config);
            if (!g_ascii_strcasecmp(name, event->bare))
                return true;
        }
    }
    return false;
}

static bool find_generic(EventName *event)
{
    for (size_t i = 0; i < G_N_ELEMENTS(generic_events); i++) {
        const GenericEvent *known = &generic_events[i];

        if (g_str_equal(known->name, event->bare) || !g_strcmp0(known->alias, event->bare)) {
            event->type = known->type;
            event->config = known->config;
            return true;
        }
    }
    return find_cache_event(event);
}

static bool read_hex(const char *digits, uint64_t *value)
{
    return g_ascii_string_to_unsigned(digits + (g_str_has_prefix(digits, "0x") ? 2 : 0), 16, 0,
                                      G_MAXUINT64, value, NULL);
}

// Any term but the event and its mask would change the meaning.
static bool read_code(EventName *event)
{
    g_auto(GStrv) terms = g_strsplit(event->bare, ",", 3);

    event->type = PERF_TYPE_RAW;
    event->config = 0;
    if (event->bare[0] == 'r')
        return read_hex(event->bare + 1, &event->config);
    for (char **term = terms; *term; term++) {
        bool is_mask = g_str_has_prefix(*term, "umask=0x");
        uint64_t value;

        if (!(is_mask || g_str_has_prefix(*term, "event=0x")) ||
            !read_hex(strchr(*term, '=') + 1, &value) || value > UINT8_MAX)
            return false;
        event->config |= value << (is_mask ? 8 : 0);
    }
    return *terms;
}

// Cuts ":u", or the "u" of "cpu/.../u", off the name, and appends it to `letters`.
static void cut_modifiers(GString *name, GString *letters)
{
    size_t at = name->len;

    while (at && strchr("ukhpPGHISDWeb", name->str[at - 1]))
        at--;
    if (!at || !strchr(":/", name->str[at - 1]))
        return;
    g_string_append(letters, name->str + at);
    g_string_truncate(name, name->str[at - 1] == ':' ? at - 1 : at);
}

// Cuts "cpu/" or "cpu_core/" and the last slash off the name. False if it has neither.
static bool cut_pmu(GString *name, EventName *event)
{
    size_t length = strcspn(name->str, "/");

    if (!g_str_has_prefix(name->str, "cpu") || length + 1 >= name->len ||
        name->str[name->len - 1] != '/')
        return false;
    if (length > strlen("cpu"))
        g_strlcpy(event->core_kind, name->str, MIN(length + 1, sizeof event->core_kind));
    g_string_erase(g_string_truncate(name, name->len - 1), 0, (gssize)length + 1);
    return true;
}

static EventModifiers read_modifiers(const char *letters)
{
    bool all_modes = !strpbrk(letters, "ukh");
    EventModifiers modifiers = { .user = all_modes || strchr(letters, 'u'),
                                 .kernel = all_modes || strchr(letters, 'k'),
                                 .most_precise = strchr(letters, 'P'),
                                 .others = letters[strspn(letters, "ukpP")] };

    for (const char *letter = letters; *letter; letter++)
        modifiers.precision += *letter == 'p';
    return modifiers;
}

EventName event_name_parse(const char *name)
{
    g_autoptr(GString) rest = g_string_new(name), letters = g_string_new("");
    EventName event = { 0 };

    cut_modifiers(rest, letters);
    event.length = rest->len;
    if (cut_pmu(rest, &event))
        cut_modifiers(rest, letters); // as in "cpu_core/cycles:u/"
    event.modifiers = read_modifiers(letters->str);
    if (rest->len < sizeof event.bare)
        g_strlcpy(event.bare, g_string_ascii_down(rest)->str, sizeof event.bare);
    event.form = find_generic(&event) ? EVENT_FORM_GENERIC
                 : read_code(&event)  ? EVENT_FORM_CODE
                                      : EVENT_FORM_OTHER;
    return event;
}
