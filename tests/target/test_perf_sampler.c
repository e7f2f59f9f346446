// Hardware events, on made-up ring buffers, since few hosts have counters.
#include "perf/ring.h"
#include "target/perf_rings.h"

#include <asm/perf_regs.h>
#include <unistd.h>

static struct perf_event_attr attr_of(const char *text)
{
    g_autoptr(GArray) specs = perf_spec_parse(text, NULL);

    g_assert_cmpuint(specs->len, ==, 1);
    return g_array_index(specs, PerfSpec, 0).attr;
}

static void test_names_give_the_kernels_numbers(void)
{
    static const struct {
        const char *name;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        { "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
        { "cycles:pp", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
        { "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
        { "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
        { "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
        { "dTLB-store-misses", PERF_TYPE_HW_CACHE, 0x10103 },
        { "r81d0:u", PERF_TYPE_RAW, 0x81d0 },
        { "cycles:P", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
        { "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
        { "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
        { "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
        { "cpu/event=0xd0,umask=0x81/pp", PERF_TYPE_RAW, 0x81d0 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_cmpuint(attr_of(cases[i].name).type, ==, cases[i].type);
        g_assert_cmphex(attr_of(cases[i].name).config, ==, cases[i].config);
    }
    g_assert_cmpuint(attr_of("cycles:upp").precise_ip, ==, 2);
    g_assert_true(attr_of("cycles:u").exclude_kernel && !attr_of("cycles:uk").exclude_kernel);
}

static void test_what_is_not_an_event_is_refused(void)
{
    static const char *const texts[] = {
        "", ",", "cycles,", "r", "rxyz", "cycles:pppp", "cycles:x"
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;

        g_assert_null(perf_spec_parse(texts[i], &error));
        g_assert_nonnull(error);
    }
}

// "TYPE/CONFIG" on a fast, a slow and an offline CPU, or "-" where it is not opened.
static void assert_on_hybrid(const char *text, const char *expected)
{
    HostFacts host = { .core_kind_count = 2,
                       .core_kinds = { { "cpu_core", 4, { { 0 } } },
                                       { "cpu_atom", 10, { { 0 } } } } };
    g_autoptr(GArray) specs = perf_spec_parse(text, NULL);
    g_autoptr(GString) opened = g_string_new("");
    struct perf_event_attr attr;

    for (size_t cpu = 0; cpu < 2; cpu++) {
        CPU_SET(cpu, &host.online);
        CPU_SET(cpu, &host.core_kinds[cpu].cpus);
    }
    for (size_t cpu = 0; cpu < 3; cpu++) {
        if (perf_attr_on_cpu((PerfSpec *)specs->data, &host, cpu, &attr))
            g_string_append_printf(opened, " %u/%llx", attr.type, attr.config);
        else
            g_string_append(opened, " -");
    }
    g_assert_cmpstr(opened->str + 1, ==, expected);
}

static void test_each_kind_of_core_gets_its_own_pmu_and_an_offline_cpu_nothing(void)
{
    assert_on_hybrid("r81d0", "4/81d0 10/81d0 -");
    assert_on_hybrid("cpu_atom/r81d0/", "- 10/81d0 -");
    assert_on_hybrid("branch-misses", "0/400000005 0/a00000005 -");
    assert_on_hybrid("cpu-clock", "1/0 1/0 -");
}

static void test_each_sample_of_a_wrapped_ring_says_whether_it_is_exact(void)
{
    enum { WORDS = 16, START = 3 * WORDS + 13 };
    struct {
        struct perf_event_mmap_page page;
        uint64_t data[WORDS];
    } buffer = { .page = { .data_offset = sizeof buffer.page,
                           .data_size = sizeof buffer.data,
                           .data_tail = START * sizeof(uint64_t),
                           .data_head = START * sizeof(uint64_t) } };
    g_auto(Ring) ring = ring_start(attr_of("cycles:pp"));

    for (uint64_t exact = 0; exact < 2; exact++) {
        uint64_t misc = PERF_RECORD_MISC_USER | exact * PERF_RECORD_MISC_EXACT_IP;
        uint64_t words[] = { PERF_RECORD_SAMPLE | misc << 32 | UINT64_C(48) << 48,
                             1,
                             0x1010 + exact,
                             RING_TASK(RING_PID, RING_PID),
                             10 + exact,
                             1 };

        for (size_t i = 0; i < G_N_ELEMENTS(words); i++, buffer.page.data_head += 8)
            buffer.data[buffer.page.data_head / 8 % WORDS] = words[i];
    }

    g_autoptr(GByteArray) records = g_byte_array_new();
    perf_ring_take(&buffer.page, records);
    g_assert_cmpuint(records->len, ==, 96);
    perf_feed_push(ring.feed, records->data, 48);
    perf_feed_push(ring.feed, records->data + 48, 48);
    g_assert_cmpuint(buffer.page.data_tail, ==, buffer.page.data_head);
    g_assert_cmpstr(ring_tallies(&ring), ==,
                    "cycles /app 1010 skidded x1\ncycles /app 1011 exact x1\n");
}

extern const char after_a_syscall[];
__asm__(".pushsection .text; syscall; after_a_syscall: ret; .popsection");

// With FRED, `syscall` does not copy rip into rcx.
static void test_the_code_tells_a_system_call_whatever_is_in_rcx(void)
{
    g_auto(Ring) ring = { .profile = profile_new(ORIGIN_RECORDING) };
    uint64_t pid = (uint64_t)getpid();

    ring.capture = capture_new_live(ring.profile);
    ring.feed = perf_feed_new(ring.profile, ring.capture);
    capture_read_maps(ring.capture, getpid());
    ring_add_event(&ring, (struct perf_event_attr){ .sample_type = PERF_SAMPLE_REGS_USER,
                                                    .sample_regs_user = 1 << PERF_REG_X86_CX |
                                                                        1 << PERF_REG_X86_IP });
    RING_PUSH(&ring, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 1, RING_KERNEL_ADDR,
              RING_TASK(pid, pid), 10, 1, PERF_SAMPLE_REGS_ABI_64, 42, (uintptr_t)after_a_syscall);
    g_assert_true(g_str_has_suffix(ring_tallies(&ring), " syscall x1\n"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf_sampler/names", test_names_give_the_kernels_numbers);
    g_test_add_func("/perf_sampler/refused", test_what_is_not_an_event_is_refused);
    g_test_add_func("/perf_sampler/ring",
                    test_each_sample_of_a_wrapped_ring_says_whether_it_is_exact);
    g_test_add_func("/perf_sampler/hybrid",
                    test_each_kind_of_core_gets_its_own_pmu_and_an_offline_cpu_nothing);
    g_test_add_func("/perf_sampler/fred", test_the_code_tells_a_system_call_whatever_is_in_rcx);
    return g_test_run();
}
