// What the tracer makes of a stopped thread's registers.
#include "target/ptrace/tracee.h"

#include <sys/syscall.h>
#include <unistd.h>

static bool is_returning(const uint8_t *rip, long number, uint64_t rcx)
{
    Tracee tracee = { .tid = getpid(),
                      .regs = { .rip = (uintptr_t)rip, .orig_rax = (uint64_t)number, .rcx = rcx } };

    return tracee_is_returning(&tracee);
}

// With FRED, `syscall` does not copy rip into rcx.
static void test_the_code_says_whether_a_call_is_returning(void)
{
    static const uint8_t code[] = { 0x0f, 0x05, 0x90, 0x90 }; // syscall; nop; nop

    if (!tracee_read(&(Tracee){ .tid = getpid() }, (uintptr_t)code, &(char){ 0 }, 1)) {
        g_test_skip("process_vm_readv is refused here");
        return;
    }
    g_assert_true(is_returning(code + 2, SYS_write, (uintptr_t)code + 2));
    g_assert_true(is_returning(code + 2, SYS_write, 42));
    g_assert_false(is_returning(code + 2, -1, (uintptr_t)code + 2));        // an interrupt
    g_assert_false(is_returning(code + 4, SYS_write, (uintptr_t)code + 2)); // a signal handler
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tracee/fred", test_the_code_says_whether_a_call_is_returning);
    return g_test_run();
}
