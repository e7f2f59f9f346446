// Reads the input as a listing and draws conclusions from it, since odd code is input to those too.
#include "analysis/analyse.h"
#include "fuzz/fuzz.h"
#include "import/listing/listing.h"
#include "report/report.h"

static void check_report(const Profile *profile, const char *event)
{
    g_autoptr(Report) report = analyse_profile(profile, &(ReportOptions){ .event = event }, NULL);
    double blamed = 0;

    for (guint i = 0; report && i < report->findings->len; i++)
        blamed += ((const Finding *)report->findings->pdata[i])->share;
    g_assert_cmpfloat(blamed, <, 1 + 1e-6);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = listing_read((const char *)data, size, NULL, &error);

    g_assert_true(!profile != !error);
    if (profile)
        check_report(profile, size % 4 ? NULL : "cache-misses");
    return 0;
}
