#include "perf/names.h"

#include "profile/event_kind.h"
#include "profile/event_name.h"

#include <inttypes.h>

char *perf_attr_name(const struct perf_event_attr *attr)
{
    char *name = event_name_of_generic(attr->type, attr->config);
    uint64_t config = attr->config;

    if (name)
        return name;
    if (attr->type == PERF_TYPE_RAW)
        return g_strdup_printf("r%" PRIx64, config);
    return g_strdup_printf("%u/config=0x%" PRIx64 "/", attr->type, config);
}

EventKind perf_attr_kind(const struct perf_event_attr *attr, const char *name)
{
    g_autofree char *generic = event_name_of_generic(attr->type, attr->config);

    return event_kind_of(generic ? generic : name);
}
