// A Capture with its Profile, and a made-up process for it.
#pragma once

#include "capture/capture.h"

#define RIG_PID 1000000000
#define RIG_BASE UINT64_C(0x7f0000000000)

typedef struct {
    Profile *profile;
    Capture *capture;
} Rig;

Rig rig_live(void);
Rig rig_offline(const char *symfs, const char *vmlinux);
void rig_clear(Rig *rig);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_clear)

// Maps the first MiB of a library at RIG_BASE. `build_id` may be NULL.
void rig_map(Rig rig, int32_t pid, const char *path, const char *build_id);
// The site of a symbol, after mapping its library into RIG_PID.
SiteId rig_site_of(Rig rig, const char *path, const char *symbol);
const Object *rig_object(Rig rig, SiteId site);
void rig_assert_text(Rig rig, SiteId site, const char *text);
