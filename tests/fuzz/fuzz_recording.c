#include "fuzz/fuzz.h"
#include "profile/trace.h"
#include "store/recording.h"

// Follows every reference, as the views do.
static void use_sites(const Profile *profile)
{
    for (SiteId site = 0; site < profile->sites->len; site++) {
        profile_site_text(profile, site, SYNTAX_INTEL);
        profile_function_name(profile, site);
        for (FrameId id = profile_site(profile, site)->frame; id != NO_ID;) {
            const Frame *frame = profile_frame(profile, id);

            g_assert_true(frame->file == NO_ID || profile_file(profile, frame->file)->path);
            id = frame->inlined_at;
        }
    }
}

static void use_windows(const Profile *profile)
{
    for (size_t i = 0; i < profile->windows->len; i++) {
        GBytes *packed = profile_window(profile, i)->trace;
        g_autoptr(Trace) trace = packed ? trace_unpack(packed, profile->sites->len, NULL) : NULL;

        for (guint step = 0; trace && step < trace->steps->len; step++)
            g_assert_cmpuint(g_array_index(trace->steps, Step, step).site, <, profile->sites->len);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = recording_load(data, size, &error);

    g_assert_true(!profile != !error);
    if (profile) {
        use_sites(profile);
        use_windows(profile);
    }
    return 0;
}
