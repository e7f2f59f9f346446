// Each way for a window to end.
#include "sandbox/subject.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define BIG_BYTES (UINT64_C(1) << 30)

static void *map(size_t size, int prot)
{
    void *memory = mmap(NULL, size, prot, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    g_assert_true(memory != MAP_FAILED);
    return memory;
}

static void assert_ends(const void *code, WindowEnd end)
{
    g_autoptr(Subject) subject = subject_new(code);
    const WindowResult *window = subject_window(subject, SUBJECT_LIMITS);

    g_assert_cmpstr(window->reason, ==, NULL);
    g_assert_cmpint(window->end, ==, end);
}

// In the glob `pattern`, HERE stands for the address of the code's second byte.
static void assert_fails(const void *code, WindowEnd end, const char *pattern)
{
    g_autoptr(Subject) subject = subject_new(code);
    g_autofree char *second_byte = g_strdup_printf("%p", (const char *)code + 1);
    g_autoptr(GString) expected = g_string_new(pattern);
    const WindowResult *window = subject_window(subject, SUBJECT_LIMITS);

    g_string_replace(expected, "HERE", second_byte, 0);
    if (!window->reason || !g_pattern_match_simple(expected->str, window->reason))
        g_assert_cmpstr(window->reason, ==, expected->str);
    g_assert_cmpint(window->end, ==, end);
    assert_ends(CODE("nop"), WINDOW_SYSCALL);
}

static void test_length(void)
{
    g_autoptr(Subject) subject = subject_new(CODE("1: inc rax; nop; jmp 1b"));
    const WindowResult *window = subject_window(subject, SUBJECT_LIMITS);

    g_assert_cmpint(window->end, ==, WINDOW_FULL);
    g_assert_cmpuint(window->trace->steps->len, ==, SUBJECT_LIMITS.steps);
    g_assert_cmpint(window->syscall, ==, -1);
}

static void test_a_system_call_is_the_last_step(void)
{
    const uint8_t *code = CODE("mov eax, 231");
    g_autoptr(Subject) subject = subject_new(code);
    const WindowResult *window = subject_window(subject, SUBJECT_LIMITS);

    g_assert_cmpint(window->end, ==, WINDOW_SYSCALL);
    g_assert_cmpint(window->syscall, ==, 231);
    g_assert_cmpuint(window->trace->steps->len, ==, 2);
    g_assert_cmphex(subject_step_addr(subject, 1), ==, (uintptr_t)code + 5);
}

static guint accesses_within_100_pages(uint64_t stride_pages)
{
    void *big = map(BIG_BYTES, PROT_READ);
    g_autoptr(Subject) subject = subject_new(CODE("1: mov al, [rdi]; add rdi, rsi; jmp 1b"));
    WindowLimits limits = SUBJECT_LIMITS;

    limits.bytes = UINT64_C(100) * 4096;
    subject->state.regs.rdi = ((uintptr_t)big + 0xffff) & ~(uintptr_t)0xffff;
    subject->state.regs.rsi = stride_pages * 4096;
    const WindowResult *window = subject_window(subject, limits);

    g_assert_cmpint(window->end, ==, WINDOW_BUDGET);
    g_assert_cmpuint(window->copied_bytes, ==, limits.bytes);
    munmap(big, BIG_BYTES);
    return window->trace->accesses->len;
}

// A scattered access gets its own page and no more. Those that lie close get the pages between too.
static void test_the_budget_of_bytes(void)
{
    g_assert_cmpuint(accesses_within_100_pages(17), ==, 100);
    g_assert_cmpuint(accesses_within_100_pages(4), ==, 100 / 4);
}

static void test_a_huge_rep_is_cut_short_but_logged(void)
{
    void *big = map(BIG_BYTES, PROT_READ | PROT_WRITE);
    g_autoptr(Subject) subject = subject_new(CODE("rep stosb"));
    WindowLimits limits = SUBJECT_LIMITS;

    limits.bytes = 1 << 20;
    subject->state.regs.rdi = (uintptr_t)big;
    subject->state.regs.rcx = BIG_BYTES;
    const WindowResult *window = subject_window(subject, limits);

    g_assert_cmpint(window->end, ==, WINDOW_BUDGET);
    g_assert_cmpuint(window->copied_bytes, ==, limits.bytes);
    g_assert_cmpuint(window->trace->steps->len, ==, 1);
    g_assert_cmpuint(g_array_index(window->trace->accesses, Access, 0).size, ==, BIG_BYTES);
    munmap(big, BIG_BYTES);
}

static void test_the_budget_of_time(void)
{
    g_autoptr(Subject) subject =
        subject_new(CODE("1: mov rdi, rbx; mov rsi, rbx; mov ecx, 0x8000; repe cmpsb; jmp 1b"));
    WindowLimits limits = SUBJECT_LIMITS;

    limits.time_ns = 5 * NS_PER_MS; // the whole length would compare over a gigabyte
    g_assert_cmpint(subject_window(subject, limits)->end, ==, WINDOW_BUDGET);
    limits.time_ns = 0;
    g_assert_cmpint(subject_window(subject, limits)->end, ==, WINDOW_BUDGET);
    assert_ends(CODE("nop"), WINDOW_SYSCALL);
}

// The pause is over before the sandbox has run at all.
static const WindowResult *window_after_pause(Subject *subject)
{
    WindowLimits limits = SUBJECT_LIMITS;

    limits.pause_ns = 1;
    g_assert_true(window_prepare(subject_runner(), subject->state.tid, NULL));
    return subject_window(subject, limits);
}

static void test_after_the_pause_a_window_reads_on_but_writes_only_saved_pages(void)
{
    void *page = map(4096, PROT_READ | PROT_WRITE);
    g_autoptr(Subject) reader = subject_new(CODE("1: add rax, [rdi]; inc rcx; jmp 1b"));
    g_autoptr(Subject) writer = subject_new(CODE("1: inc qword ptr [rdi]; jmp 1b"));

    writer->state.regs.rdi = (uintptr_t)page;
    g_assert_true(window_after_pause(writer)->cut_by_pause);
    g_assert_cmpint(writer->window.end, ==, WINDOW_BUDGET);
    g_assert_cmpint(window_after_pause(writer)->end, ==, WINDOW_FULL); // the page is now saved
    reader->state.regs.rdi = (uintptr_t)&reader;
    g_assert_cmpint(window_after_pause(reader)->end, ==, WINDOW_FULL);
    munmap(page, 4096);
}

static void test_faults(void)
{
    assert_fails(CODE("nop; mov al, [8]"), WINDOW_FAULT,
                 "the instruction at HERE touched 0x8, which is not mapped");
    assert_fails(CODE("nop; mov [rip], al"), WINDOW_FAULT, "*HERE touched *, which is protected");
    assert_fails(CODE("nop; ud2"), WINDOW_FAULT, "the instruction at HERE raised SIGILL");
    assert_fails(CODE("nop; int3"), WINDOW_FAULT, "the instruction at HERE raised SIGTRAP");
    assert_fails(CODE("nop; movaps xmm0, [rbx + 1]"), WINDOW_FAULT, "*HERE raised SIGSEGV");
    assert_fails(CODE("xor ecx, ecx; div ecx"), WINDOW_FAULT, "*raised SIGFPE");
    assert_fails(CODE("jmp rbx"), WINDOW_FAULT, "no readable code at *");
    assert_fails(CODE("push 0x302; popfq; nop"), WINDOW_FAULT, "*raised SIGTRAP");
}

static void test_untranslatable_instructions(void)
{
    assert_fails(CODE("nop; int 0x80"), WINDOW_UNTRANSLATABLE,
                 "cannot translate `int 0x80` at HERE");
    assert_fails(CODE("nop; retfq"), WINDOW_UNTRANSLATABLE, "cannot translate `ret far` at HERE");
    assert_fails(CODE("nop; mov fs, ax"), WINDOW_UNTRANSLATABLE, "cannot translate `mov fs*HERE");
    assert_fails(CODE("nop; .byte 0x06"), WINDOW_UNTRANSLATABLE,
                 "cannot decode the instruction at HERE");
}

static void test_code_that_rewrites_itself(void)
{
    static const uint8_t text[] = { 0xc6, 0x05, 1, 0, 0, 0, 7, // mov byte [rip + 1], 7
                                    0xb0, 0,                   // mov al, 0
                                    0x0f, 0x05 };
    void *code = map(4096, PROT_READ | PROT_WRITE | PROT_EXEC);

    memcpy(code, text, sizeof text);
    assert_fails(code, WINDOW_UNTRANSLATABLE, "the program rewrote its code at *");
    munmap(code, 4096);
}

static void test_spins(void)
{
    assert_ends(CODE("mov al, [rbx]; 1: cmp al, [rbx]; je 1b"), WINDOW_SPIN);
    assert_ends(CODE("1: inc rcx; pause; jmp 1b"), WINDOW_SPIN);
    assert_ends(CODE("1: call 2f; test eax, eax; jnz 1b; 2: mov eax, 1; xchg [rbx], eax; ret"),
                WINDOW_SPIN);
}

static void test_hot_loops_are_not_spins(void)
{
    assert_ends(CODE("1: inc rcx; cmp al, [rbx]; jmp 1b"), WINDOW_FULL);
    assert_ends(CODE("1: lock inc qword ptr [rbx]; xor eax, eax; jmp 1b"), WINDOW_FULL);
    assert_ends(CODE("pcmpeqd xmm1, xmm1; 1: paddq xmm0, xmm1; jmp 1b"), WINDOW_FULL);
    assert_ends(CODE("1: pause; mov ecx, 100; 2: loop 2b; inc rax; jmp 1b"), WINDOW_FULL);
}

static void test_the_stack_can_grow(void)
{
    g_autoptr(Subject) subject = subject_new(CODE("sub rsp, 0x400000; push rax"));

    subject->state.regs.rsp = (uintptr_t)__builtin_frame_address(0);
    g_assert_cmpint(subject_window(subject, SUBJECT_LIMITS)->end, ==, WINDOW_SYSCALL);
}

// Where the clock needs a real system call, the window ends there instead.
static void test_the_vdso_reads_the_clock(void)
{
    g_autoptr(Subject) subject =
        subject_new(CODE("1: mov edi, 1; mov rsi, rbx; call rbp; inc r12; jmp 1b"));
    void *libc = dlopen("libc.so.6", RTLD_LAZY); // not a sanitizer's wrapper

    subject->state.regs.rbp = (uintptr_t)dlsym(libc, "clock_gettime");
    for (int tries = 0; tries < 10; tries++) { // the copy may catch an update half done
        if (subject_window(subject, SUBJECT_LIMITS)->end != WINDOW_SPIN)
            break;
    }
    g_assert_cmpstr(subject->window.reason, ==, NULL);
    g_assert_true(subject->window.end == WINDOW_FULL ||
                  subject->window.syscall == SYS_clock_gettime);
    dlclose(libc);
}

static void test_a_thread_that_is_gone(void)
{
    g_autoptr(Subject) subject = subject_new(CODE("nop"));
    g_autoptr(GError) error = NULL;
    siginfo_t info;

    kill(subject->state.pid, SIGKILL);
    waitid(P_PID, (id_t)subject->state.pid, &info, WEXITED | WNOWAIT);
    g_assert_false(window_run(subject_runner(), &subject->state, &SUBJECT_LIMITS, &error));
    g_assert_nonnull(error);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/end/length", test_length);
    g_test_add_func("/end/syscall", test_a_system_call_is_the_last_step);
    g_test_add_func("/end/bytes", test_the_budget_of_bytes);
    g_test_add_func("/end/huge-rep", test_a_huge_rep_is_cut_short_but_logged);
    g_test_add_func("/end/time", test_the_budget_of_time);
    g_test_add_func("/end/faults", test_faults);
    g_test_add_func("/end/untranslatable", test_untranslatable_instructions);
    g_test_add_func("/end/rewritten", test_code_that_rewrites_itself);
    g_test_add_func("/end/spins", test_spins);
    g_test_add_func("/end/hot-loops", test_hot_loops_are_not_spins);
    g_test_add_func("/end/stack-growth", test_the_stack_can_grow);
    g_test_add_func("/end/vdso", test_the_vdso_reads_the_clock);
    g_test_add_func("/end/gone", test_a_thread_that_is_gone);
    g_test_add_func("/endings/pause",
                    test_after_the_pause_a_window_reads_on_but_writes_only_saved_pages);
    return g_test_run();
}
