#include "record/counting/measure.h"
#include "report/reconcile.h"
#include "target/host/host.h"

// Page faults take the same path as hardware events, and every host with perf can count them.
static void test_user_and_kernel_parts_are_measured(void)
{
    char *argv[] = {
        "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1", "status=none", NULL
    };
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);

    if (host_probe(HOST_PERF_KERNEL)) {
        g_test_skip("needs perf events that count in the kernel");
        return;
    }
    profile->counting = (Counting){ .done = true, .complete = true, .faults_placed = true };
    profile_add_observation(profile, (Observation){ "page-faults", .value = 1000, .running = 1 });
    profile_add_observation(profile, (Observation){ "r1234", .value = 1, .running = 1 });
    g_assert_false(measure_is_possible(profile));

    g_autoptr(Launch) launch = launch_new(argv, NULL);
    g_assert_true(measure_observations(launch, profile, NULL));

    const Observation *faults = (const Observation *)profile->observations->data;
    g_assert_true(faults[0].measured && !faults[1].measured);
    g_assert_cmpfloat(faults->user, >, 10);
    g_assert_cmpfloat(faults->kernel, >=, 1);

    g_autoptr(GPtrArray) all = reconcile_all(profile, &(Work){ .of[WORK_FAULTS] = 10 });
    const Reconciled *first = all->pdata[0];
    g_assert_cmpint(g_array_index(first->sources, Source, 0).basis, ==, BASIS_MEASURED);
    g_assert_cmpfloat(first->remainder_high, ==, 1000 - faults->user - faults->kernel);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/measure/user-and-kernel-parts-are-measured",
                    test_user_and_kernel_parts_are_measured);
    return g_test_run();
}
