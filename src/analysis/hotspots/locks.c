#include "analysis/hotspots/locks.h"

#include "base/pair.h"
#include "profile/trace.h"

typedef struct {
    Lock lock;
    SpaceId space;
    uint64_t runtime_addr;
    ThreadId first_thread;
    bool is_shared;
} SeenLock;

struct Locks {
    const Analysis *analysis;
    const Activity *activities;
    GHashTable *locking_names; // a function's name to whether it locks or unlocks
    GHashTable *seen;          // SeenLock; NULL until the windows have been read
    GHashTable *of_line;       // a charge's key to its SeenLock, or to NULL if it uses several
};

// Parts of the names that pthreads, C++, Rust and Go give to the functions of their locks.
static const char *const lock_words[] = { "mutex",       "rwlock",      "spin_lock",
                                          "spin_unlock", "lock_guard",  "unique_lock",
                                          "scoped_lock", "shared_lock", "mtx_" };

static bool is_locking(Locks *locks, const HotspotCharge *charge)
{
    const char *name = charge->callee.site == NO_ID
                           ? NULL
                           : code_level_function(locks->analysis->profile, charge->callee);
    gpointer known;
    bool found = false;

    if (g_hash_table_lookup_extended(locks->locking_names, name, NULL, &known))
        return known;
    for (size_t i = 0; name && i < G_N_ELEMENTS(lock_words); i++)
        found |= strcasestr(name, lock_words[i]) != NULL;
    g_hash_table_insert(locks->locking_names, (gpointer)name, GINT_TO_POINTER(found));
    return found;
}

static guint hash_lock(gconstpointer lock)
{
    return pair_hash(GSIZE_TO_POINTER(((const SeenLock *)lock)->runtime_addr));
}

static gboolean is_same_lock(gconstpointer a, gconstpointer b)
{
    const SeenLock *one = a, *other = b;

    return one->space == other->space && one->runtime_addr == other->runtime_addr;
}

static SeenLock *see_lock(Locks *locks, const Window *window, uint64_t runtime_addr)
{
    SeenLock wanted = { .space = window->space, runtime_addr, window->thread };
    SeenLock *lock = g_hash_table_lookup(locks->seen, &wanted);

    if (!lock) {
        wanted.lock.key = charge_lock_key(g_hash_table_size(locks->seen));
        g_hash_table_add(locks->seen, lock = g_memdup2(&wanted, sizeof wanted));
    }
    if (!lock->is_shared && lock->first_thread != window->thread) {
        const Region *region =
            profile_find_region(locks->analysis->profile, window->space, runtime_addr);

        lock->is_shared = true;
        lock->lock.variable = region && region->kind == REGION_VARIABLE ? region->name : NULL;
    }
    return lock;
}

// A read-write lock updates several words, so the first address of each call stands for the lock.
static void see_locking(Locks *locks, const Window *window, uint64_t line_key,
                        uint64_t runtime_addr)
{
    SeenLock *lock = see_lock(locks, window, runtime_addr);
    gpointer key = GSIZE_TO_POINTER(line_key), earlier;

    if (g_hash_table_lookup_extended(locks->of_line, key, NULL, &earlier) && earlier != lock)
        lock = NULL;
    g_hash_table_insert(locks->of_line, key, lock);
}

// The calls that are open at some step of a window, from the outermost inwards.
static GArray *calls_at_start(const Profile *profile, const Window *window)
{
    GArray *calls = g_array_new(false, false, sizeof(SiteId));

    for (StackId id = window->stack; id != NO_ID; id = profile_stack(profile, id)->caller)
        g_array_prepend_val(calls, profile_stack(profile, id)->call);
    return calls;
}

// The charge that a sample at the site would get. A locking function is never deep, so only the
// function that own code calls and the own call matter.
static HotspotCharge charge_at(const Locks *locks, const GArray *calls, SiteId site)
{
    const Report *report = locks->analysis->report;

    for (guint depth = calls->len;; site = g_array_index(calls, SiteId, --depth)) {
        CallPath path = { { site, profile_site(report->profile, site)->frame },
                          depth ? g_array_index(calls, SiteId, depth - 1) : NO_ID,
                          NO_ID };
        HotspotCharge charge = charge_of(report, locks->activities, path);

        if (!depth || charge.kind == HOTSPOT_LINE || charge.kind == HOTSPOT_FUNCTION)
            return charge;
    }
}

static void read_trace(Locks *locks, const Window *window, const Trace *trace)
{
    g_autoptr(GArray) calls = calls_at_start(locks->analysis->profile, window);
    const Access *access = (const Access *)trace->accesses->data;
    bool is_new_call = true;

    for (guint i = 0; i < trace->steps->len; i++) {
        const Step *step = &g_array_index(trace->steps, Step, i);
        const Insn *insn = insn_table_get(locks->analysis->insns, step->site);

        if (insn->locked && step->access_count) {
            HotspotCharge charge = charge_at(locks, calls, step->site);

            if (is_locking(locks, &charge) && (is_new_call || charge.level.site == step->site))
                see_locking(locks, window, charge.key, access->runtime_addr);
            is_new_call = false;
        } else if (insn->flow == FLOW_CALL) {
            g_array_append_val(calls, step->site);
            is_new_call = true;
        } else if (insn->flow == FLOW_RETURN && calls->len) {
            g_array_set_size(calls, calls->len - 1);
        }
        access += step->access_count;
    }
}

// A damaged trace is left out here; modelling it has reported it.
static void read_windows(Locks *locks)
{
    const Profile *profile = locks->analysis->profile;

    locks->seen = g_hash_table_new_full(hash_lock, is_same_lock, g_free, NULL);
    for (guint i = 0; profile->threads->len > 1 && i < profile->windows->len; i++) {
        const Window *window = profile_window(profile, i);
        g_autoptr(Trace) trace =
            window->trace ? trace_unpack(window->trace, profile->sites->len, NULL) : NULL;

        if (trace)
            read_trace(locks, window, trace);
    }
}

Locks *locks_new(const Analysis *analysis, const Activity *activities)
{
    Locks *locks = g_new(Locks, 1);

    *locks = (Locks){ analysis, activities, g_hash_table_new(NULL, NULL),
                      .of_line = g_hash_table_new(pair_hash, NULL) };
    return locks;
}

void locks_free(Locks *locks)
{
    g_hash_table_unref(locks->locking_names);
    g_clear_pointer(&locks->seen, g_hash_table_unref);
    g_hash_table_unref(locks->of_line);
    g_free(locks);
}

const Lock *locks_find(Locks *locks, const HotspotCharge *charge)
{
    if (!is_locking(locks, charge))
        return NULL;
    if (!locks->seen)
        read_windows(locks);

    const SeenLock *seen = g_hash_table_lookup(locks->of_line, GSIZE_TO_POINTER(charge->key));
    return seen && seen->is_shared ? &seen->lock : NULL;
}
