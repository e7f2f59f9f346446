#include "report/call_path.h"

#include "base/pair.h"

// A sample lands within a few dozen instructions of its culprit, which is seldom more calls away.
enum { MOST_CALLS_SKIDDED = 4 };

struct CallPaths {
    const Profile *profile;
    GHashTable *seen_calls;  // a calling and a called function, to a GArray of the calls' SiteId
    GHashTable *found_calls; // a landing and its culprit's function, to a SiteId
};

static FunctionId function_at(const Profile *profile, SiteId site)
{
    return profile_site(profile, site)->function;
}

static void see_call(CallPaths *paths, SiteId call, FunctionId callee)
{
    gpointer key = pair_key(function_at(paths->profile, call), callee);
    GArray *calls = g_hash_table_lookup(paths->seen_calls, key);

    if (!calls)
        g_hash_table_insert(paths->seen_calls, key, calls = g_array_new(0, 0, sizeof(SiteId)));
    for (guint i = 0; i < calls->len; i++)
        if (g_array_index(calls, SiteId, i) == call)
            return;
    g_array_append_val(calls, call);
}

// The innermost calls of the stack all led to the function that holds `inside`.
static void see_calls(CallPaths *paths, StackId stack, SiteId inside)
{
    for (int i = 0; i < MOST_CALLS_SKIDDED && stack != NO_ID; i++) {
        const Stack *row = profile_stack(paths->profile, stack);

        see_call(paths, row->call, function_at(paths->profile, inside));
        stack = row->caller;
    }
}

CallPaths *call_paths_new(const Profile *profile)
{
    CallPaths *paths = g_new(CallPaths, 1);

    *paths =
        (CallPaths){ profile,
                     g_hash_table_new_full(pair_hash, NULL, NULL, (GDestroyNotify)g_array_unref),
                     g_hash_table_new(pair_hash, NULL) };
    for (StackId id = 0; id < profile->stacks->len; id++)
        see_calls(paths, profile_stack(profile, id)->caller, profile_stack(profile, id)->call);
    for (guint i = 0; i < profile->tallies->len; i++) {
        const Tally *tally = profile->tallies->pdata[i];

        see_calls(paths, tally->sample.stack, tally->sample.site);
    }
    return paths;
}

void call_paths_free(CallPaths *paths)
{
    g_hash_table_unref(paths->seen_calls);
    g_hash_table_unref(paths->found_calls);
    g_free(paths);
}

// Of the calls that stacks show from the landing's function to the callee, the last up to the
// landing. At the top of a loop that is the last of all, which unsigned distances also give.
static SiteId seen_call_before(const CallPaths *paths, SiteId landed, FunctionId callee)
{
    const Site *landing = profile_site(paths->profile, landed);
    GArray *calls = g_hash_table_lookup(paths->seen_calls, pair_key(landing->function, callee));
    uint64_t least_distance = UINT64_MAX;
    SiteId nearest = NO_ID;

    for (guint i = 0; calls && i < calls->len; i++) {
        SiteId call = g_array_index(calls, SiteId, i);
        uint64_t distance = landing->elf_addr - profile_site(paths->profile, call)->elf_addr;

        if (distance <= least_distance) {
            least_distance = distance;
            nearest = call;
        }
    }
    return nearest;
}

static SiteId call_just_before(const Profile *profile, SiteId landed)
{
    SiteId site = profile_site_before(profile, landed);
    Insn insn;

    return site != NO_ID && profile_decode(profile, site, &insn) && insn.flow == FLOW_CALL ? site
                                                                                           : NO_ID;
}

// The call from which `callee` had just returned when the sample landed, or NO_ID.
static SiteId returned_call(CallPaths *paths, SiteId landed, FunctionId callee)
{
    gpointer key = pair_key(landed, callee), found;

    if (g_hash_table_lookup_extended(paths->found_calls, key, NULL, &found))
        return GPOINTER_TO_UINT(found);
    SiteId call = call_just_before(paths->profile, landed);
    if (call == NO_ID)
        call = seen_call_before(paths, landed, callee);
    g_hash_table_insert(paths->found_calls, key, GUINT_TO_POINTER(call));
    return call;
}

// Takes off the calls that were entered after the culprit ran, if its function is on the stack.
static bool undo_calls(const Profile *profile, FunctionId function, StackId *stack)
{
    StackId id = *stack;

    for (int i = 0; i < MOST_CALLS_SKIDDED && id != NO_ID; i++) {
        const Stack *row = profile_stack(profile, id);

        id = row->caller;
        if (function_at(profile, row->call) == function) {
            *stack = id;
            return true;
        }
    }
    return false;
}

// The culprit's function returned, and its caller went on to call the landing's function.
static void undo_sibling_call(CallPaths *paths, FunctionId function, CallPath *path)
{
    const Stack *row = profile_stack(paths->profile, path->stack);

    path->next_call = seen_call_before(paths, row->call, function);
    if (path->next_call != NO_ID)
        path->stack = row->caller;
}

CallPath call_path_of(CallPaths *paths, const Portion *portion)
{
    const Profile *profile = paths->profile;
    const Sample *sample = &portion->tally->sample;
    SiteId site = portion_site(portion);
    FunctionId function = function_at(profile, site);
    CallPath path = { { site, profile_site(profile, site)->frame }, NO_ID, sample->stack };

    if (path.stack == NO_ID || function == function_at(profile, sample->site) ||
        undo_calls(profile, function, &path.stack))
        return path;
    path.next_call = returned_call(paths, sample->site, function);
    if (path.next_call == NO_ID)
        undo_sibling_call(paths, function, &path);
    return path;
}

bool call_path_step_call(const Profile *profile, CallPath *path)
{
    SiteId call = path->next_call;

    if (call == NO_ID && path->stack == NO_ID)
        return false;
    if (call == NO_ID) {
        call = profile_stack(profile, path->stack)->call;
        path->stack = profile_stack(profile, path->stack)->caller;
    }
    path->next_call = NO_ID;
    path->level = (CodeLevel){ call, profile_site(profile, call)->frame };
    return true;
}

bool call_path_step(const Profile *profile, CallPath *path)
{
    FrameId frame = path->level.frame;

    if (frame == NO_ID || profile_frame(profile, frame)->inlined_at == NO_ID)
        return call_path_step_call(profile, path);
    path->level.frame = profile_frame(profile, frame)->inlined_at;
    return true;
}

bool call_path_find_own(const Report *report, CallPath *path)
{
    while (!own_code_holds(report->own_code, path->level))
        if (!call_path_step(report->profile, path))
            return false;
    return true;
}
