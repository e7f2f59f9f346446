#include "arch/x86/decode/registers.h"
#include "perf/ring.h"

#define USER PERF_RECORD_MISC_USER
#define KERNEL PERF_RECORD_MISC_KERNEL
#define ABI_64 PERF_SAMPLE_REGS_ABI_64

// Samples hold rcx, rip and the flags.
static Ring ring_with_registers(void)
{
    return ring_start((struct perf_event_attr){ .sample_type = PERF_SAMPLE_REGS_USER,
                                                .sample_regs_user = 1 << 2 | 1 << 8 | 1 << 9 });
}

static void push_kernel_samples(Ring *ring)
{
    RING_SAMPLE(ring, KERNEL, RING_KERNEL_ADDR, ABI_64, 0x1012, 0x1012, 0x246);
    RING_SAMPLE(ring, KERNEL, RING_KERNEL_ADDR, ABI_64, 7, 0x1020, 0x246 | RESUME_FLAG);
    RING_SAMPLE(ring, KERNEL, RING_KERNEL_ADDR, ABI_64, 7, 0x1030, 0x246);
    RING_SAMPLE(ring, KERNEL, RING_KERNEL_ADDR, PERF_SAMPLE_REGS_ABI_NONE);
}

static void test_registers_tell_system_calls_faults_and_interrupts_apart(void)
{
    g_auto(Ring) ring = ring_with_registers();

    push_kernel_samples(&ring);
    g_assert_cmpstr(ring_tallies(&ring), ==,
                    "cycles /app 1010 syscall x1\ncycles /app 1020 fault x1\n"
                    "cycles /app 1030 kernel x1\ncycles in-kernel skidded x1\n");
}

static void test_samples_can_be_left_in_the_kernel(void)
{
    g_auto(Ring) ring = ring_with_registers();

    perf_feed_keep_kernel_samples(ring.feed);
    push_kernel_samples(&ring);
    g_assert_cmpstr(ring_tallies(&ring), ==, "cycles in-kernel skidded x4\n");
}

static void test_foreign_registers_are_not_read_as_x86(void)
{
    g_auto(Ring) ring = ring_with_registers();

    perf_feed_set_foreign(ring.feed);
    push_kernel_samples(&ring);
    g_assert_cmpstr(ring_tallies(&ring), ==, "cycles in-kernel skidded x4\n");
}

static void test_a_call_chain_gives_the_user_instruction_and_its_callers(void)
{
    g_auto(Ring) ring =
        ring_start((struct perf_event_attr){ .sample_type = PERF_SAMPLE_CALLCHAIN });

    RING_SAMPLE(&ring, USER, 0x1010, 4, PERF_CONTEXT_USER, 0x1010, 0x1100, 0x1200);
    RING_SAMPLE(&ring, KERNEL, RING_KERNEL_ADDR, 6, PERF_CONTEXT_KERNEL, RING_KERNEL_ADDR,
                RING_KERNEL_ADDR + 64, PERF_CONTEXT_USER, 0x1020, 0x1300);

    g_assert_cmpstr(ring_tallies(&ring), ==,
                    "cycles /app 1010 skidded x1 < 1100 < 1200\n"
                    "cycles /app 1020 kernel x1 < 1300\n");
}

static void test_a_page_fault_event_names_the_faulting_instruction(void)
{
    g_auto(Ring) ring = ring_start((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
                                                             .config = PERF_COUNT_SW_PAGE_FAULTS });

    RING_SAMPLE(&ring, USER, 0x1010, 0);
    g_assert_cmpstr(ring_tallies(&ring), ==, "page-faults /app 1010 fault x1\n");
}

static void test_a_guest_address_is_not_looked_up_in_the_host(void)
{
    g_auto(Ring) ring = ring_start((struct perf_event_attr){ 0 });

    RING_SAMPLE(&ring, PERF_RECORD_MISC_GUEST_USER, 0x1010, 0);
    g_assert_cmpstr(ring_tallies(&ring), ==, "cycles nowhere skidded x1\n");
}

// One sample, with raw data and a hardware index ahead of three branches.
static Ring ring_with_branches(uint64_t kinds)
{
    Ring ring = ring_start(
        (struct perf_event_attr){ .sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK,
                                  .branch_sample_type = kinds | PERF_SAMPLE_BRANCH_HW_INDEX });

    RING_SAMPLE(&ring, USER, 0x1010, 4, 3, 31, 0x1040, 0x1000, 1, 0x1040, 0x1000, 2, 0x1200, 0x1000,
                2);
    return ring;
}

static void test_branch_stacks_count_taken_and_mispredicted_branches(void)
{
    g_auto(Ring) ring = ring_with_branches(PERF_SAMPLE_BRANCH_ANY);

    perf_feed_finish(ring.feed);
    g_assert_cmpuint(ring.profile->branches->len, ==, 2);

    const Branch *loop = ring.profile->branches->pdata[0];
    g_assert_cmphex(profile_site(ring.profile, loop->from)->elf_addr, ==, 0x1040);
    g_assert_cmphex(profile_site(ring.profile, loop->to)->elf_addr, ==, 0x1000);
    g_assert_cmpuint(loop->count, ==, 2);
    g_assert_cmpuint(loop->mispredicted, ==, 1);
}

static void test_a_branch_stack_of_open_calls_is_a_call_stack(void)
{
    g_auto(Ring) ring = ring_with_branches(PERF_SAMPLE_BRANCH_CALL_STACK);

    g_assert_cmpstr(ring_tallies(&ring), ==, "cycles /app 1010 skidded x1 < 1040 < 1040 < 1200\n");
    g_assert_cmpuint(ring.profile->branches->len, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf-place/kernel-entries",
                    test_registers_tell_system_calls_faults_and_interrupts_apart);
    g_test_add_func("/perf-place/kept", test_samples_can_be_left_in_the_kernel);
    g_test_add_func("/perf-place/foreign", test_foreign_registers_are_not_read_as_x86);
    g_test_add_func("/perf-place/chain",
                    test_a_call_chain_gives_the_user_instruction_and_its_callers);
    g_test_add_func("/perf-place/page-faults",
                    test_a_page_fault_event_names_the_faulting_instruction);
    g_test_add_func("/perf-place/guest", test_a_guest_address_is_not_looked_up_in_the_host);
    g_test_add_func("/perf-place/branches",
                    test_branch_stacks_count_taken_and_mispredicted_branches);
    g_test_add_func("/perf-place/open-calls", test_a_branch_stack_of_open_calls_is_a_call_stack);
    return g_test_run();
}
