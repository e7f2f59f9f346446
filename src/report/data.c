#include "report/data.h"

char *data_label(const DataName *name)
{
    if (name->field)
        return g_strdup_printf("%s.%s", name->type, name->field);
    if (name->via)
        return g_strdup_printf("%s[] via %s", name->type, name->via);
    return name->variable ? g_strdup_printf("%s (%s)", name->variable, name->type)
                          : g_strdup(name->type);
}

DataNames *data_names_new(uint32_t site_count)
{
    DataNames *names = g_new(DataNames, 1);

    *names = (DataNames){ g_new0(DataName *, site_count), site_count, g_string_chunk_new(1024),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return names;
}

void data_names_free(DataNames *names)
{
    for (SiteId site = 0; site < names->site_count; site++)
        g_free(names->of_site[site]);
    g_free(names->of_site);
    g_hash_table_unref(names->ids);
    g_string_chunk_free(names->strings);
    g_free(names);
}

void data_names_set(DataNames *names, SiteId site, DataName name)
{
    g_autofree char *label = data_label(&name);

    if (!g_hash_table_contains(names->ids, label))
        g_hash_table_insert(names->ids, g_strdup(label),
                            GUINT_TO_POINTER(g_hash_table_size(names->ids) + 1));
    name.id = GPOINTER_TO_UINT(g_hash_table_lookup(names->ids, label)) - 1;
    if (name.field)
        name.field = g_string_chunk_insert_const(names->strings, name.field);
    g_free(names->of_site[site]);
    names->of_site[site] = g_memdup2(&name, sizeof name);
}
