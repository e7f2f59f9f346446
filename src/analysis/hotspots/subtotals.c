#include "analysis/hotspots/subtotals.h"

#include "base/compare.h"
#include "base/pair.h"

Subtotals subtotals_new(void)
{
    return (Subtotals){ g_array_new(false, false, sizeof(Subtotal)),
                        g_hash_table_new(pair_hash, NULL) };
}

void subtotals_add(Subtotals *subtotals, uint32_t id, Subtotal amount)
{
    gpointer key = pair_key(amount.owner, id);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(subtotals->of_key, key));

    if (number)
        g_array_index(subtotals->all, Subtotal, number - 1).share += amount.share;
    else
        g_hash_table_insert(subtotals->of_key, key,
                            GUINT_TO_POINTER(g_array_append_val(subtotals->all, amount)->len));
}

static int by_subtotal(const void *a, const void *b)
{
    return compare_shares(((const Subtotal *)a)->share, ((const Subtotal *)b)->share);
}

GArray *subtotals_finish(Subtotals *subtotals)
{
    g_hash_table_unref(subtotals->of_key);
    g_array_sort(subtotals->all, by_subtotal);
    return subtotals->all;
}
