#include "capture/subject.h"

#include "binary/library.h"

Rig rig_live(void)
{
    Profile *profile = profile_new(ORIGIN_RECORDING);

    return (Rig){ profile, capture_new_live(profile) };
}

Rig rig_offline(const char *symfs, const char *vmlinux)
{
    Profile *profile = profile_new(ORIGIN_PERF_DATA);

    return (Rig){ profile, capture_new_offline(profile, symfs, vmlinux) };
}

void rig_clear(Rig *rig)
{
    capture_free(rig->capture);
    profile_free(rig->profile);
}

void rig_map(Rig rig, int32_t pid, const char *path, const char *build_id)
{
    capture_map(
        rig.capture, pid,
        &(Mapping){ RIG_BASE, RIG_BASE + (1 << 20), 0, path, build_id, .executable = true });
}

SiteId rig_site_of(Rig rig, const char *path, const char *symbol)
{
    rig_map(rig, RIG_PID, path, NULL);
    return capture_site(rig.capture, RIG_PID, RIG_BASE + library_address(path, symbol));
}

const Object *rig_object(Rig rig, SiteId site)
{
    return profile_object(rig.profile, profile_site(rig.profile, site)->object);
}

void rig_assert_text(Rig rig, SiteId site, const char *text)
{
    g_assert_cmpuint(site, !=, NO_ID);
    g_assert_cmpstr(profile_site_text(rig.profile, site, SYNTAX_INTEL).text, ==, text);
}
