#include "analysis/state/callers.h"

#include "profile/source_map.h"
#include "report/shares.h"

enum { MAX_DEPTH = 256, MAX_CALLERS = 5 };

#define LEAST_SHARE 0.02

// The calls on a stack that could be named as the caller of what runs below them.
typedef struct {
    SiteId innermost;
    SiteId with_source; // the innermost in the program's own source
    SiteId outside;     // the innermost in another object than `innermost`
} Context;

// By function: NULL, or a table from a call site to its weight.
typedef GHashTable **Weights;

struct Callers {
    InsnTable *insns;
    const Profile *profile;
    Weights sampled, traced;
    bool *own_frames; // those in the program's own source, or inlined into it
};

static const Context no_context = { NO_ID, NO_ID, NO_ID };

static bool *find_own_frames(const Profile *profile)
{
    g_autofree bool *own_files = g_new(bool, profile->files->len);
    bool *own = g_new(bool, profile->frames->len);

    for (FileId id = 0; id < profile->files->len; id++)
        own_files[id] = profile_file(profile, id)->state != SOURCE_MISSING &&
                        !source_is_system_header(profile_file(profile, id)->path);
    for (FrameId id = 0; id < profile->frames->len; id++) {
        const Frame *frame = profile_frame(profile, id);

        own[id] = (frame->file != NO_ID && own_files[frame->file]) ||
                  (frame->inlined_at < id && own[frame->inlined_at]);
    }
    return own;
}

Callers *callers_new(InsnTable *insns)
{
    Callers *callers = g_new(Callers, 1);
    guint functions = insns->profile->functions->len;

    *callers = (Callers){ insns, insns->profile, g_new0(GHashTable *, functions),
                          g_new0(GHashTable *, functions), find_own_frames(insns->profile) };
    return callers;
}

void callers_free(Callers *callers)
{
    for (FunctionId id = 0; id < callers->profile->functions->len; id++) {
        g_clear_pointer(&callers->sampled[id], g_hash_table_unref);
        g_clear_pointer(&callers->traced[id], g_hash_table_unref);
    }
    g_free(callers->sampled);
    g_free(callers->traced);
    g_free(callers->own_frames);
    g_free(callers);
}

static bool has_source(const Callers *callers, SiteId site)
{
    FrameId frame = profile_site(callers->profile, site)->frame;

    return frame != NO_ID && callers->own_frames[frame];
}

static bool share_an_object(const Profile *profile, SiteId one, SiteId other)
{
    return profile_site(profile, one)->object == profile_site(profile, other)->object;
}

static SiteId call_outside(const Profile *profile, Context context, SiteId site)
{
    return context.innermost != NO_ID && share_an_object(profile, context.innermost, site)
               ? context.outside
               : context.innermost;
}

static Context enter(const Callers *callers, Context outer, SiteId call)
{
    return (Context){ call, has_source(callers, call) ? call : outer.with_source,
                      call_outside(callers->profile, outer, call) };
}

// Fills `contexts` from the outermost call inwards, after an empty one. Returns the last's index.
static size_t load_stack(const Callers *callers, StackId stack, Context contexts[MAX_DEPTH])
{
    SiteId calls[MAX_DEPTH / 2];
    size_t count = 0;

    for (; stack != NO_ID && count < G_N_ELEMENTS(calls);
         stack = profile_stack(callers->profile, stack)->caller)
        calls[count++] = profile_stack(callers->profile, stack)->call;
    contexts[0] = no_context;
    for (size_t i = 0; i < count; i++)
        contexts[i + 1] = enter(callers, contexts[i], calls[count - 1 - i]);
    return count;
}

static bool is_shared_library(const Profile *profile, SiteId site)
{
    const char *path = profile_object(profile, profile_site(profile, site)->object)->path;
    const char *name = path ? strrchr(path, '/') ?: path : "";

    return g_str_has_suffix(name, ".so") || strstr(name, ".so.") || strstr(name, "[vdso]");
}

static SiteId caller_of(const Callers *callers, Context context, SiteId site)
{
    if (context.with_source != NO_ID && !has_source(callers, site))
        return context.with_source;
    return is_shared_library(callers->profile, site) ? call_outside(callers->profile, context, site)
                                                     : NO_ID;
}

static void add_weight(const Callers *callers, Weights weights, Context context, SiteId site,
                       double amount)
{
    FunctionId function = profile_site(callers->profile, site)->function;
    SiteId caller = function == NO_ID ? NO_ID : caller_of(callers, context, site);

    if (caller == NO_ID)
        return;
    if (!weights[function])
        weights[function] = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    double *weight = g_hash_table_lookup(weights[function], GUINT_TO_POINTER(caller));
    if (!weight)
        g_hash_table_insert(weights[function], GUINT_TO_POINTER(caller),
                            weight = g_new0(double, 1));
    *weight += amount;
}

void callers_add_samples(Callers *callers, const GPtrArray *tallies)
{
    Context contexts[MAX_DEPTH];

    for (guint i = 0; i < tallies->len; i++) {
        const Tally *tally = tallies->pdata[i];

        if (tally->sample.stack != NO_ID)
            add_weight(callers, callers->sampled,
                       contexts[load_stack(callers, tally->sample.stack, contexts)],
                       tally->sample.site, tally->weight);
    }
}

void callers_add_window(Callers *callers, const Window *window, const Trace *trace, double weight)
{
    Context contexts[MAX_DEPTH];
    size_t depth = load_stack(callers, window->stack, contexts);
    guint run = 0; // steps since the last call or return

    for (guint i = 0; i < trace->steps->len; i++) {
        SiteId site = g_array_index(trace->steps, Step, i).site;
        InsnFlow flow = insn_table_get(callers->insns, site)->flow;

        run++;
        if (flow != FLOW_CALL && flow != FLOW_RETURN && i + 1 < trace->steps->len)
            continue;
        add_weight(callers, callers->traced, contexts[depth % MAX_DEPTH], site,
                   weight * run / trace->steps->len);
        run = 0;
        if (flow == FLOW_CALL) {
            contexts[(depth + 1) % MAX_DEPTH] = enter(callers, contexts[depth % MAX_DEPTH], site);
            depth++;
        } else if (depth) {
            depth--;
        }
    }
}

static GHashTable *weights_for(const Callers *callers, SiteId site)
{
    FunctionId function = profile_site(callers->profile, site)->function;

    if (function == NO_ID)
        return NULL;
    return callers->sampled[function] ? callers->sampled[function] : callers->traced[function];
}

void callers_find(Callers *callers, SiteId site, GArray *shares)
{
    GHashTable *weights = weights_for(callers, site);
    GHashTableIter iter;
    gpointer caller, weight;
    double total = 0;
    guint kept = 0;

    if (!weights)
        return;
    for (g_hash_table_iter_init(&iter, weights); g_hash_table_iter_next(&iter, &caller, &weight);) {
        shares_add(shares, GPOINTER_TO_UINT(caller), *(double *)weight);
        total += *(double *)weight;
    }
    shares_settle(shares);
    while (kept < MIN(shares->len, MAX_CALLERS) &&
           (g_array_index(shares, SiteShare, kept).share /= total) >= LEAST_SHARE)
        kept++;
    g_array_set_size(shares, kept);
}
