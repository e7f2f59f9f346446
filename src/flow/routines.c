#include "flow/routines.h"

#include "base/compare.h"

static bool in_one_routine(const Site *one, const Site *other)
{
    return one->object == other->object && one->function == other->function;
}

static int compare_sites(gconstpointer a, gconstpointer b, gpointer profile)
{
    const Site *one = profile_site(profile, *(const SiteId *)a);
    const Site *other = profile_site(profile, *(const SiteId *)b);

    if (one->object != other->object)
        return compare_ids(one->object, other->object);
    if (one->function != other->function)
        return compare_ids(one->function, other->function);
    return compare_ids(one->elf_addr, other->elf_addr)
               ?: compare_ids(*(const SiteId *)a, *(const SiteId *)b);
}

static SiteId *sort_sites(const Profile *profile)
{
    SiteId *sorted = g_new(SiteId, profile->sites->len);

    for (SiteId site = 0; site < profile->sites->len; site++)
        sorted[site] = site;
    if (sorted)
        qsort_r(sorted, profile->sites->len, sizeof *sorted, compare_sites, (gpointer)profile);
    return sorted;
}

Routines *routines_new(const Profile *profile)
{
    Routines *routines = g_new(Routines, 1);
    SiteId *sorted = sort_sites(profile);
    GArray *all = g_array_new(false, false, sizeof(Routine));

    *routines = (Routines){ .all = all,
                            .of_site = g_new(uint32_t, profile->sites->len),
                            .position = g_new(uint32_t, profile->sites->len),
                            .sorted_sites = sorted };
    for (guint i = 0; i < profile->sites->len; i++) {
        if (!i ||
            !in_one_routine(profile_site(profile, sorted[i - 1]), profile_site(profile, sorted[i])))
            g_array_append_vals(all, &(Routine){ .sites = sorted + i }, 1);
        routines->of_site[sorted[i]] = all->len - 1;
        routines->position[sorted[i]] = g_array_index(all, Routine, all->len - 1).count++;
    }
    return routines;
}

void routines_free(Routines *routines)
{
    g_array_unref(routines->all);
    g_free(routines->of_site);
    g_free(routines->position);
    g_free(routines->sorted_sites);
    g_free(routines);
}
