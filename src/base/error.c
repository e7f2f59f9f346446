#include "base/error.h"

#include <errno.h>
#include <sys/resource.h>

GQuark unskid_error_quark(void)
{
    return g_quark_from_static_string("unskid-error");
}

bool error_set(GError **error, ErrorCode code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(UNSKID_ERROR, (int)code, format, args));
    va_end(args);
    return false;
}

static bool is_limited(__rlimit_resource_t resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

const char *error_limit_hint(int number)
{
    if (number == ENOMEM && is_limited(RLIMIT_AS))
        return "; raise the limit that 'ulimit -v' sets";
    if (number == ENOMEM && is_limited(RLIMIT_DATA))
        return "; raise the limit that 'ulimit -d' sets";
    if (number == EFBIG && is_limited(RLIMIT_FSIZE))
        return "; raise the limit that 'ulimit -f' sets";
    return "";
}

bool error_from_errno(GError **error, const char *format, ...)
{
    int number = errno;
    va_list args;

    va_start(args, format);
    g_autofree char *context = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set(error, number == EPERM || number == EACCES ? ERROR_REFUSED : ERROR_FAILED,
                     "%s: %s%s", context, g_strerror(number), error_limit_hint(number));
}
