#include "fuzz/fuzz.h"
#include "import/perfstat/perfstat.h"
#include "report/reconcile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);
    g_autoptr(GError) error = NULL;
    bool read = perfstat_parse((const char *)data, size, NULL, profile, &error);

    g_assert_true(read == !error);
    profile->counting = (Counting){ .done = true, .complete = true, .faults_placed = true };
    g_ptr_array_unref(reconcile_all(profile, &(Work){ { 100, 50, 20, 10, 5, 2, 1 } }));
    return 0;
}
