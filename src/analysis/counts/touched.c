// Finds the memory that the hot loops touched in trace windows.
#include "analysis/counts/loops.h"
#include "profile/trace.h"
#include "report/shares.h"

// So many accesses of one instruction are placed in each window, since finding a region is slow.
enum { MOST_LOOKUPS = 256, MOST_KINDS = 64 };

static void add_access(GArray *all, const Region *region, const Access *access)
{
    guint i = 0;

    while (i < all->len && (g_array_index(all, Touched, i).kind != region->kind ||
                            g_array_index(all, Touched, i).name != region->name))
        i++;
    if (i == MOST_KINDS)
        return;
    if (i == all->len)
        g_array_append_vals(all, &(Touched){ .kind = region->kind, .name = region->name }, 1);

    Touched *touched = &g_array_index(all, Touched, i);
    touched->bytes = MAX(touched->bytes, region->end - region->start);
    touched->loads += (access->flags & ACCESS_LOAD) != 0;
    touched->stores += (access->flags & ACCESS_STORE) != 0;
}

static void add_step(Counted *counted, const Profile *profile, SpaceId space, const Step *step,
                     const Access *accesses, const bool *is_hot)
{
    static const Region unknown = { .kind = REGION_ANONYMOUS };

    for (LoopId id = counted->loops->of_site[step->site]; id != NO_ID;
         id = loops_get(counted->loops, id)->parent) {
        CountedLoop *loop = &counted->of_loop[id];

        if (is_hot[id] && !loop->touched)
            loop->touched = g_array_new(false, false, sizeof(Touched));
        for (size_t i = 0; is_hot[id] && i < step->access_count; i++) {
            const Region *region = profile_find_region(profile, space, accesses[i].runtime_addr);

            if (accesses[i].flags & (ACCESS_LOAD | ACCESS_STORE))
                add_access(loop->touched, region ? region : &unknown, &accesses[i]);
        }
    }
}

static void add_window(Counted *counted, const Profile *profile, const Window *window,
                       const bool *is_hot)
{
    g_autoptr(Trace) trace = trace_unpack(window->trace, profile->sites->len, NULL);
    g_autofree uint16_t *lookups = g_new0(uint16_t, profile->sites->len);
    size_t first_access = 0;

    for (guint i = 0; trace && i < trace->steps->len; i++) {
        const Step *step = &g_array_index(trace->steps, Step, i);

        if (lookups[step->site] < MOST_LOOKUPS) {
            lookups[step->site]++;
            add_step(counted, profile, window->space, step,
                     step->access_count ? &g_array_index(trace->accesses, Access, first_access)
                                        : NULL,
                     is_hot);
        }
        first_access += step->access_count;
    }
}

static int by_accesses(gconstpointer a, gconstpointer b)
{
    const Touched *one = a, *other = b;

    return compare_ids(other->loads + other->stores, one->loads + one->stores);
}

void counted_add_touched(Counted *counted, const Profile *profile)
{
    g_autofree bool *is_hot = g_new0(bool, counted->loops->all->len);

    for (guint i = 0; i < counted->hot_loops->len; i++)
        is_hot[g_array_index(counted->hot_loops, LoopId, i)] = true;
    for (guint i = 0; counted->hot_loops->len && i < profile->windows->len; i++)
        if (profile_window(profile, i)->trace)
            add_window(counted, profile, profile_window(profile, i), is_hot);
    for (LoopId id = 0; id < counted->loops->all->len; id++)
        if (counted->of_loop[id].touched)
            g_array_sort(counted->of_loop[id].touched, by_accesses);
}
