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

    *names = (DataNames){ g_new0(DataName *, site_count), site_count, g_string_chunk_new(1024) };
    return names;
}

void data_names_free(DataNames *names)
{
    for (SiteId site = 0; site < names->site_count; site++)
        g_free(names->of_site[site]);
    g_free(names->of_site);
    g_string_chunk_free(names->strings);
    g_free(names);
}

void data_names_set(DataNames *names, SiteId site, DataName name)
{
    if (name.field)
        name.field = g_string_chunk_insert_const(names->strings, name.field);
    g_free(names->of_site[site]);
    names->of_site[site] = g_memdup2(&name, sizeof name);
}
