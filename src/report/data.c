#include "report/data.h"

char *data_label(const DataName *name)
{
    if (name->field)
        return g_strdup_printf("%s.%s", name->type, name->field);
    if (name->via)
        return g_strconcat(name->via, "[]", NULL);
    return name->variable && !name->has_fields
               ? g_strdup_printf("%s (%s)", name->variable, name->type)
               : g_strdup(name->type);
}

char *data_shape_label(DataShape shape)
{
    switch (shape.kind) {
    case SHAPE_FIELD:
        return g_strdup_printf("offset %u of %u-byte elements", shape.offset, shape.element_bytes);
    case SHAPE_ELEMENTS:
        return g_strdup_printf("%u-byte elements", shape.element_bytes);
    case SHAPE_STACK:
        return g_strdup("[stack]");
    case SHAPE_UNKNOWN:
        return g_strdup("[unknown]");
    default:
        return NULL;
    }
}

DataNames *data_names_new(uint32_t site_count)
{
    DataNames *names = g_new(DataNames, 1);

    *names = (DataNames){ g_new0(DataName *, site_count), g_new0(DataShape, site_count), site_count,
                          g_string_chunk_new(1024),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return names;
}

void data_names_free(DataNames *names)
{
    for (SiteId site = 0; site < names->site_count; site++)
        g_free(names->of_site[site]);
    g_free(names->of_site);
    g_free(names->shapes);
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

uint64_t data_key(const DataNames *names, SiteId site)
{
    DataShape shape = names->shapes[site];

    if (names->of_site[site])
        return names->of_site[site]->id;
    if (shape.kind == SHAPE_NONE)
        return DATA_NO_KEY;
    return (uint64_t)shape.kind << 56 | (uint64_t)shape.element_bytes << 28 | shape.offset;
}
