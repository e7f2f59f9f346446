#include "target/host/host.h"

#include <errno.h>

static void assert_advice(HostSettings settings, HostFeature feature, int error_number,
                          const char *reason, const char *remedy)
{
    HostAdvice advice = host_advice(settings, feature, error_number);

    g_assert_cmpstr(advice.reason, ==, reason);
    g_assert_cmpstr(advice.remedy, ==, remedy);
}

static void test_a_paranoid_kernel_needs_a_sysctl_or_a_capability(void)
{
    assert_advice((HostSettings){ .perf_paranoid = 4 }, HOST_PERF, EACCES,
                  "kernel.perf_event_paranoid is 4", "sudo sysctl kernel.perf_event_paranoid=1");
    assert_advice((HostSettings){ .perf_paranoid = 2, .container = true, .root = true },
                  HOST_PERF_KERNEL, EACCES, "kernel.perf_event_paranoid is 2",
                  "docker run --cap-add PERFMON ...");
}

static void test_a_filter_is_not_blamed_on_the_sysctl(void)
{
    assert_advice((HostSettings){ .perf_paranoid = 3, .seccomp = true, .container = true },
                  HOST_PERF, EPERM, "a seccomp filter refuses perf_event_open",
                  "docker run --cap-add PERFMON ...");
}

static void test_nothing_is_promised_where_no_setting_helps(void)
{
    assert_advice((HostSettings){ .perf_paranoid = INT_MIN }, HOST_PERF, ENOSYS,
                  "this kernel has no perf events", NULL);
    assert_advice((HostSettings){ .perf_paranoid = 2 }, HOST_PRECISE, EOPNOTSUPP,
                  "the kernel offers no precise sampling for this processor", NULL);
}

static void test_yama_is_lowered_no_further_than_needed(void)
{
    assert_advice((HostSettings){ .ptrace_scope = 1 }, HOST_ATTACH, EPERM,
                  "kernel.yama.ptrace_scope is 1", "sudo sysctl kernel.yama.ptrace_scope=0");
    assert_advice((HostSettings){ .ptrace_scope = 2 }, HOST_PTRACE, EPERM,
                  "kernel.yama.ptrace_scope is 2", "sudo sysctl kernel.yama.ptrace_scope=1");
    assert_advice((HostSettings){ .ptrace_scope = 1, .seccomp = true, .container = true },
                  HOST_PTRACE, EPERM, "a seccomp filter refuses ptrace",
                  "docker run --cap-add SYS_PTRACE ...");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/host/paranoid", test_a_paranoid_kernel_needs_a_sysctl_or_a_capability);
    g_test_add_func("/host/filter", test_a_filter_is_not_blamed_on_the_sysctl);
    g_test_add_func("/host/hopeless", test_nothing_is_promised_where_no_setting_helps);
    g_test_add_func("/host/yama", test_yama_is_lowered_no_further_than_needed);
    return g_test_run();
}
