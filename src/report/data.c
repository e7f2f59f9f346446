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
