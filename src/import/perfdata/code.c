#include "import/perfdata/code.h"

#include <sys/stat.h>

#define COLD_SHARE 1e-5       // of one site; so nothing is cold in under 100,000 samples
#define MOST_COLD_SHARE 0.025 // of all cold sites together

// For each site, its share of each event's samples, summed.
static double *shares_by_site(const Profile *profile)
{
    double *shares = g_new0(double, profile->sites->len);

    for (guint i = 0; i < profile->tallies->len; i++) {
        const Tally *tally = profile->tallies->pdata[i];
        const Event *event = profile_event(profile, tally->sample.event);

        shares[tally->sample.site] += (double)tally->count / (double)event->samples;
    }
    return shares;
}

static double total_below(const double *shares, SiteId count, double limit)
{
    double total = 0;

    for (SiteId site = 0; site < count; site++)
        if (shares[site] < limit)
            total += shares[site];
    return total;
}

void perfdata_add_code(Profile *profile, Capture *capture)
{
    g_autofree double *shares = shares_by_site(profile);
    SiteId count = profile->sites->len;
    double cold = COLD_SHARE;

    while (total_below(shares, count, cold) > MOST_COLD_SHARE)
        cold /= 2;
    for (SiteId site = 0; site < count; site++) {
        if (shares[site] >= cold)
            capture_add_function(capture, site);
        else if (shares[site] > 0)
            capture_add_source(capture, site);
    }
}

void perfdata_warn_of_newer_code(Profile *profile, int input_fd)
{
    struct stat input, binary;

    if (fstat(input_fd, &input) != 0 || !S_ISREG(input.st_mode))
        return;
    for (ObjectId id = 0; id < profile->objects->len; id++) {
        const Object *object = profile_object(profile, id);

        if (object->kind == OBJECT_FILE && !object->problem && stat(object->path, &binary) == 0 &&
            binary.st_mtime > input.st_mtime)
            profile_warn(profile,
                         "%s has changed since the recording, which has no build id for it: what "
                         "is said about its code may be wrong.",
                         object->path);
    }
}
