#include "target/host/host.h"

#include <errno.h>

static void assert_advice(HostFacts host, HostFeature feature, int error_number, const char *reason,
                          const char *remedy)
{
    HostAdvice advice = host_advice(&host, feature, error_number);

    g_assert_cmpstr(advice.reason, ==, reason);
    g_assert_cmpstr(advice.remedy, ==, remedy);
}

static void test_a_paranoid_kernel_needs_a_sysctl_or_a_capability(void)
{
    assert_advice((HostFacts){ .perf_paranoid = 4 }, HOST_PERF, EACCES,
                  "kernel.perf_event_paranoid is 4", "sudo sysctl kernel.perf_event_paranoid=1");
    assert_advice((HostFacts){ .perf_paranoid = 2, .container = true, .root = true },
                  HOST_PERF_KERNEL, EACCES, "kernel.perf_event_paranoid is 2",
                  "docker run --cap-add PERFMON ...");
}

static void test_a_filter_is_not_blamed_on_the_sysctl(void)
{
    assert_advice((HostFacts){ .perf_paranoid = 2, .seccomp = true, .container = true }, HOST_PERF,
                  EPERM, "a seccomp filter refuses perf_event_open",
                  "docker run --cap-add PERFMON ...");
}

static void test_past_paranoid_2_a_container_needs_more_than_perfmon(void)
{
    for (int level = 3; level <= 4; level++) {
        HostFacts host = {
            .perf_paranoid = level, .seccomp = true, .container = true, .root = true
        };

        g_assert_nonnull(strstr(host_advice(&host, HOST_PERF, EACCES).remedy, "SYS_ADMIN"));
        g_assert_nonnull(strstr(host_advice(&host, HOST_PERF, EPERM).remedy, "SYS_ADMIN"));
    }
}

static void test_amd_says_why_a_precise_event_is_refused(void)
{
    HostFacts user = { .perf_paranoid = 2, .ibs = true }, root = { .root = true, .ibs = true };
    struct perf_event_attr cycles = { .precise_ip = 2, .exclude_kernel = true };
    struct perf_event_attr misses = { .config = PERF_COUNT_HW_CACHE_MISSES, .precise_ip = 1 };

    g_assert_nonnull(strstr(host_advice_on_event(&user, &cycles, EINVAL).remedy, "paranoid=1"));
    g_assert_cmpstr(host_advice_on_event(&root, &cycles, EINVAL).remedy, ==,
                    "leave out the u or k");
    g_assert_nonnull(strstr(host_advice_on_event(&root, &misses, ENOENT).reason, "only cycles"));
    g_assert_nonnull(strstr(host_advice(&user, HOST_PRECISE, EINVAL).remedy, "paranoid=1"));
}

static void test_timings_keep_to_the_fastest_kind_of_core_allowed(void)
{
    HostFacts host = { .core_kind_count = 3 };
    size_t cpu = (size_t)sched_getcpu();
    cpu_set_t before, after;

    // The first kind has no CPU that this process may use.
    CPU_SET(cpu, &host.core_kinds[1].cpus);
    memset(&host.core_kinds[2].cpus, -1, sizeof(cpu_set_t));
    g_assert_true(host_keep_to_one_core_kind(&host, 0, &before));
    sched_getaffinity(0, sizeof after, &after);
    sched_setaffinity(0, sizeof before, &before);
    g_assert_true(CPU_EQUAL(&after, &host.core_kinds[1].cpus));
    g_assert_false(host_keep_to_one_core_kind(&(HostFacts){ 0 }, 0, &before));
}

static void test_nothing_is_promised_where_no_setting_helps(void)
{
    assert_advice((HostFacts){ .perf_paranoid = INT_MIN }, HOST_PERF, ENOSYS,
                  "this kernel has no perf events", NULL);
    assert_advice((HostFacts){ .perf_paranoid = 2 }, HOST_PRECISE, EOPNOTSUPP,
                  "the kernel offers no precise sampling for this processor", NULL);
}

static void test_yama_is_lowered_no_further_than_needed(void)
{
    assert_advice((HostFacts){ .ptrace_scope = 1 }, HOST_ATTACH, EPERM,
                  "kernel.yama.ptrace_scope is 1", "sudo sysctl kernel.yama.ptrace_scope=0");
    assert_advice((HostFacts){ .ptrace_scope = 2 }, HOST_PTRACE, EPERM,
                  "kernel.yama.ptrace_scope is 2", "sudo sysctl kernel.yama.ptrace_scope=1");
    assert_advice((HostFacts){ .ptrace_scope = 1, .seccomp = true, .container = true }, HOST_PTRACE,
                  EPERM, "a seccomp filter refuses ptrace", "docker run --cap-add SYS_PTRACE ...");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/host/paranoid", test_a_paranoid_kernel_needs_a_sysctl_or_a_capability);
    g_test_add_func("/host/filter", test_a_filter_is_not_blamed_on_the_sysctl);
    g_test_add_func("/host/hopeless", test_nothing_is_promised_where_no_setting_helps);
    g_test_add_func("/host/yama", test_yama_is_lowered_no_further_than_needed);
    g_test_add_func("/host/perfmon", test_past_paranoid_2_a_container_needs_more_than_perfmon);
    g_test_add_func("/host/amd", test_amd_says_why_a_precise_event_is_refused);
    g_test_add_func("/host/hybrid", test_timings_keep_to_the_fastest_kind_of_core_allowed);
    return g_test_run();
}
