#include "report/shares.h"

GArray *shares_new(void)
{
    return g_array_new(false, false, sizeof(SiteShare));
}

void shares_add(GArray *shares, SiteId site, double share)
{
    g_array_append_vals(shares, &(SiteShare){ site, share }, 1);
}

static int by_site(const void *a, const void *b)
{
    return compare_ids(((const SiteShare *)a)->site, ((const SiteShare *)b)->site);
}

static int by_share(const void *a, const void *b)
{
    return compare_shares(((const SiteShare *)a)->share, ((const SiteShare *)b)->share);
}

void shares_settle(GArray *shares)
{
    SiteShare *all = (SiteShare *)shares->data;
    guint kept = 0;

    g_array_sort(shares, by_site);
    for (guint i = 0; i < shares->len; i++) {
        if (kept && all[kept - 1].site == all[i].site)
            all[kept - 1].share += all[i].share;
        else
            all[kept++] = all[i];
    }
    g_array_sort(g_array_set_size(shares, kept), by_share);
}
