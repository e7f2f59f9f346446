// Does things that a translator can get wrong: `count_corners NAME` runs one, and prints what it
// saw. The instruction after each MARK label runs a number of times that the program prints, in
// lines of the form "ran LABEL TIMES".
#include <asm/prctl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <immintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define MARK(name) __asm__ volatile(".globl " #name "\n" #name ": nop")
#define APART __attribute__((noipa))

enum { PAGE = 4096 };

static char *self;
static atomic_long handled;
static sigjmp_buf escape;

static void ran(const char *label, long times)
{
    printf("ran %s %ld\n", label, times);
    fflush(stdout);
}

APART static void *work(void *times)
{
#pragma GCC unroll 1 // gcc 13 and later unroll small loops at -O2, which would repeat the label
    for (long i = 0; i < (long)times; i++)
        MARK(in_work);
    return NULL;
}

static void on_signal(int number, void (*handler)(int, siginfo_t *, void *))
{
    sigaction(number, &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO }, NULL);
}

static void threads(void)
{
    enum { WAVES = 5, WIDTH = 8, TIMES = 300000 };
    pthread_t all[WIDTH];

    for (int wave = 0; wave < WAVES; wave++) {
        for (int i = 0; i < WIDTH; i++)
            pthread_create(&all[i], NULL, work, (void *)TIMES);
        for (int i = 0; i < WIDTH; i++)
            pthread_join(all[i], NULL);
    }
    ran("in_work", (long)WAVES * WIDTH * TIMES);
}

static void count_signal(int number, siginfo_t *info, void *context)
{
    Dl_info object;

    MARK(in_handler);
    if (!dladdr((void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], &object))
        abort();
    handled++;
}

// Carries flags and registers over every kind of branch, while signals arrive at any instruction.
long tangle(long value);
__asm__(".text\n.globl tangle, in_tangle\ntangle: mov %rdi, %rax\n mov $3, %ecx\n"
        "1: add tangle_step(%rip), %rax\n stc\n call 3f\n adc %rcx, %rax\n loop 1b\n"
        "in_tangle: lea 2f(%rip), %rdx\n cmp %rax, %rax\n jmp *%rdx\n"
        "2: jnz 4f\n push %rax\n call 5f\n xchg %rax, %rcx\n jrcxz 4f\n mov %rcx, %rdx\n"
        " mov $110, %eax\n syscall\n lea 1(%rdx), %rax\n ret\n"
        "3: jc 6f\n 4: ud2\n 5: ret $8\n 6: ret\n"
        ".data\ntangle_step: .quad 5\n.text");

static void signals(void)
{
    enum { SIGNALS = 1500, GAIN = 3 * (5 + 1) + 3 + 2 + 1 + 1 };
    long times = 0, value = 0;

    on_signal(SIGALRM, count_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 700 }, { 0, 700 } }, NULL);
    for (; handled < SIGNALS; times++)
        value = tangle(value);
    signal(SIGALRM, SIG_IGN);
    printf("right: %d\n", value == times * GAIN);
    ran("in_tangle", times);
    ran("in_handler", handled);
}

static void skip_fault(int number, siginfo_t *info, void *context)
{
    extern char at_ud2[], at_divide[];
    greg_t *rip = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

    printf("%d %d\n", *rip == (greg_t)(number == SIGILL ? at_ud2 : at_divide),
           info->si_addr == (void *)*rip);
    *rip += 2;
}

static void open_page(int number, siginfo_t *info, void *context)
{
    mprotect(info->si_addr, PAGE, PROT_READ | PROT_WRITE);
}

static void leave_handler(int number, siginfo_t *info, void *context)
{
    printf("left at %p\n", info->si_addr);
    siglongjmp(escape, 1);
}

static void faults(void)
{
    static _Alignas(PAGE) long guarded[PAGE / sizeof(long)];

    on_signal(SIGILL, skip_fault);
    on_signal(SIGFPE, skip_fault);
    __asm__ volatile(".globl at_ud2, at_divide\nat_ud2: ud2\nat_divide: div %%ecx" ::"c"(0)
                     : "rax", "rdx");
    on_signal(SIGSEGV, open_page);
    mprotect(guarded, PAGE, PROT_NONE);
    __asm__ volatile(".globl at_store\nat_store: addq $7, %0" : "+m"(guarded[0]));
    printf("%ld\n", guarded[0]);
    on_signal(SIGSEGV, leave_handler);
    if (!sigsetjmp(escape, 1))
        ((void (*volatile)(void))8)();
    ran("at_ud2", 0);
    ran("at_store", 1);
}

static void own_traps(void)
{
    sigset_t all, now;

    on_signal(SIGTRAP, count_signal);
    for (int i = 0; i < 3; i++)
        __asm__ volatile("int3");
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    work((void *)5);
    sigprocmask(SIG_UNBLOCK, &all, &now);
    printf("blocked: %d\n", sigismember(&now, SIGTRAP));
    raise(SIGTRAP);
    ran("in_handler", handled);
}

static void *exec_work(void *unused)
{
    execl(self, self, "work", NULL);
    return unused;
}

static void do_work(void)
{
    work((void *)1000);
}

static void family(void)
{
    pthread_t thread;
    pid_t child;

    do_work();
    if (!fork()) {
        do_work();
        _exit(0);
    }
    if (!fork()) {
        pthread_create(&thread, NULL, exec_work, NULL);
        pause();
    }
    posix_spawn(&child, self, NULL, NULL, (char *[]){ self, "work", NULL }, environ);
    for (int status; wait(&status) > 0;)
        printf("%d\n", status);
    ran("in_work", 4000);
}

static void *spin(void *unused)
{
    for (;;)
        __asm__ volatile(".globl spin_first, spin_last\nspin_first: lock incq %0\n"
                         "spin_last: nop"
                         : "+m"(*(long *)unused));
}

// The counter is in a file, so that its last value outlives the process.
static void abrupt_exit(void)
{
    int fd = open("spins", O_RDWR | O_CREAT | O_TRUNC, 0600);
    pthread_t thread;

    if (ftruncate(fd, sizeof(long)))
        abort();
    volatile long *spins = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, spin, (void *)spins);
    while (*spins < 100000)
        usleep(1000);
}

static void reload(void)
{
    for (int i = 0; i < 6; i++) {
        void *library = dlopen(i % 2 ? "./two.so" : "./one.so", RTLD_NOW);

        printf("%d\n", ((int (*)(void))dlsym(library, "answer"))());
        dlclose(library);
    }
}

static int run_generated(unsigned char *writable, void *runnable, int value, int flips)
{
    if (flips)
        mprotect(runnable, PAGE, PROT_READ | PROT_WRITE);
    memcpy(writable, (unsigned char[]){ 0xb8, (unsigned char)value, 0, 0, 0, 0xc3 }, 6); // mov, ret
    if (flips)
        mprotect(runnable, PAGE, PROT_READ | PROT_EXEC);
    return ((int (*)(void))runnable)();
}

static void rewrite(void)
{
    // incb 1(%rip), which is the operand of: mov $0, %eax; ret
    static const unsigned char changes_itself[] = { 0xfe, 5, 1, 0, 0, 0, 0xb8, 0, 0, 0, 0, 0xc3 };
    int fd = memfd_create("code", 0), private = MAP_PRIVATE | MAP_ANONYMOUS;
    void *open = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, private, -1, 0);
    void *flipped = mmap(NULL, PAGE, PROT_READ, private, -1, 0);
    void *writable = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0);
    void *runnable = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);

    if (ftruncate(fd, PAGE))
        abort();
    for (int i = 0; i < 20; i++)
        printf("%d %d %d\n", run_generated(open, open, i / 2, 0),
               run_generated(flipped, flipped, i / 2, 1),
               run_generated(writable, runnable, i / 2, 0));
    memcpy(open, changes_itself, sizeof changes_itself);
    for (int i = 0; i < 5; i++)
        printf("%d\n", ((int (*)(void))open)());
}

enum { LONG_READ_BYTES = 128 << 20 };
static atomic_long read_bytes, promised = 1;
static int (*generated)(void);

// A read is one instruction, so a long one holds the thread just before the call.
static void *call_generated(void *zeros)
{
    for (;;) {
        long size = read_bytes;
        void *from = zeros;

        __asm__ volatile("rep lodsb" : "+S"(from), "+c"(size) : : "rax", "memory");
        long least = promised;
        long got;

        __asm__ volatile("sub $128, %%rsp\n call *%1\n add $128, %%rsp"
                         : "=a"(got)
                         : "m"(generated));
        if (got < least || least == 2)
            return (void *)got;
    }
}

static void replace_in_flight(void)
{
    const int private = MAP_PRIVATE | MAP_ANONYMOUS;
    unsigned char *code = mmap(NULL, PAGE, PROT_READ, private, -1, 0);
    pthread_t thread;
    void *got;

    run_generated(code, code, 1, 1);
    generated = (int (*)(void))code;
    pthread_create(&thread, NULL, call_generated,
                   mmap(NULL, LONG_READ_BYTES, PROT_READ, private, -1, 0));
    usleep(400000);
    read_bytes = LONG_READ_BYTES;
    usleep(10000);
    mprotect(code, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    code[1] = 2;
    mprotect(code, PAGE, PROT_READ | PROT_EXEC);
    promised = 2;
    pthread_join(thread, &got);
    printf("%ld\n", (long)got);
}

static void patch_unseen(void)
{
    extern char in_work[];

    do_work();
    printf("%zd\n", pwrite(open("/proc/self/mem", O_RDWR), "\xf8", 1, (off_t)in_work)); // clc
}

__attribute__((target("avx512f"))) static void wide(void)
{
    static int table[16] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 };
    __m512i sum = _mm512_setzero_si512();

    for (int i = 0; i < 1000; i++) {
        MARK(in_wide);
        __asm__ volatile("vpaddd %1, %0, %0" : "+v"(sum) : "m"(table));
        sum = _mm512_add_epi32(sum, _mm512_i32gather_epi32(_mm512_set1_epi32(i % 16), table, 4));
    }
    printf("%d\n", _mm512_reduce_add_epi32(sum));
    ran("in_wide", 1000);
}

// The end of a child sends SIGCHLD, which wakes only a traced process.
static void undisturbed(void)
{
    static char bytes[1 << 20];
    int ends[2];

    if (!fork())
        _exit(usleep(50000));
    printf("%d\n", epoll_wait(epoll_create(1), &(struct epoll_event){ 0 }, 1, 400));
    fflush(stdout);
    if (pipe(ends))
        abort();
    if (!fork()) {
        close(ends[1]);
        usleep(400000);
        while (read(ends[0], bytes, sizeof bytes) > 0)
            continue;
        _exit(0);
    }
    if (!fork())
        _exit(usleep(100000));
    printf("%zd\n", write(ends[1], bytes, sizeof bytes));
    close(ends[1]);
    while (wait(NULL) > 0)
        continue;
}

static void untranslatable(void)
{
    for (volatile int i = 0; i < 3; i++)
        __asm__ volatile(".globl at_segment\nat_segment: mov %0, %%es" ::"r"(0));
    ran("at_segment", 3);
}

static void crash(void)
{
    do_work();
    ran("in_work", 1000);
    __asm__ volatile(".globl at_crash\nat_crash: movl $0, 16");
}

static void use_gs(void)
{
    static long value = 42;
    pthread_t thread;
    long seen;

    pthread_create(&thread, NULL, work, (void *)100000000);
    syscall(SYS_arch_prctl, ARCH_SET_GS, &value);
    __asm__ volatile("mov %%gs:0, %0" : "=r"(seen));
    pthread_join(thread, NULL);
    printf("%ld\n", seen);
}

static void hide(void)
{
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    rewrite();
}

// As a JVM does to probe the CPU, at every alignment.
static void alignment_check(void)
{
    extern char probe_start[], probe_end[];
    char *code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    __asm__("jmp probe_end\n"
            "probe_start: pushfq; pop %rcx; mov %rcx, %rax; xor $0x40000, %eax; push %rax; popfq\n"
            "cmp %rax, %rcx; jne 1f; nop\n"
            "1: push %rcx; popfq; mov $42, %eax; ret\n"
            "probe_end:");
    for (int offset = 0; offset < 16; offset++) {
        memcpy(code + offset % 8, probe_start, (size_t)(probe_end - probe_start));
        printf("%d\n", ((int (*)(void))(code + offset % 8))());
    }
}

// `inc byte [rip + 1]; ret`, and then that byte.
static void data_beside_code(void)
{
    static const unsigned char counting[] = { 0xfe, 0x05, 1, 0, 0, 0, 0xc3, 0 };
    unsigned char *code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(code, counting, sizeof counting);
    for (int i = 0; i < 3000000; i++)
        ((void (*)(void))code)();
    printf("%d\n", code[7]);
}

static void large_heap(void)
{
    enum { STEP = 64 << 20, STEPS = 40 };
    int steps = 0;

    while (steps < STEPS && (intptr_t)sbrk(STEP) != -1)
        steps++;
    printf("%d\n", steps);
}

static void on_tick(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    handled += info->si_code == SI_TIMER ? 1 + info->si_overrun : 1;
}

static double now_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// Ticks come every 100 microseconds. Overruns make up for those that are lost, and a timer that
// fires once is never lost.
static void fast_timers(void)
{
    enum { TIMES = 100000000, PERIOD_US = 100, TICKS = 2000 };
    const struct timespec period = { 0, PERIOD_US * 1000 };
    timer_t timer;

    on_signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, PERIOD_US }, { 0, PERIOD_US } }, NULL);
    work((void *)TIMES);
    alarm(0);
    for (int i = 0; i < 200; i++) {
        long before = handled;

        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 1 }, NULL);
        while (handled == before)
            continue;
    }
    timer_create(CLOCK_MONOTONIC, NULL, &timer);
    handled = 0;
    timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL);
    double start = now_s();
    while (handled < TICKS)
        continue;
    timer_delete(timer);
    printf("kept time: %d\n", (double)handled * PERIOD_US / 1e6 > (now_s() - start) / 2);
    ran("in_work", TIMES);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } corners[] = {
        { "threads", threads },
        { "signals", signals },
        { "faults", faults },
        { "own_traps", own_traps },
        { "work", do_work },
        { "family", family },
        { "abrupt_exit", abrupt_exit },
        { "reload", reload },
        { "rewrite", rewrite },
        { "replace_in_flight", replace_in_flight },
        { "patch_unseen", patch_unseen },
        { "wide", wide },
        { "undisturbed", undisturbed },
        { "untranslatable", untranslatable },
        { "crash", crash },
        { "hide", hide },
        { "use_gs", use_gs },
        { "alignment_check", alignment_check },
        { "data_beside_code", data_beside_code },
        { "large_heap", large_heap },
        { "fast_timers", fast_timers },
    };

    self = argv[0];
    for (size_t i = 0; argc == 2 && i < sizeof corners / sizeof *corners; i++)
        if (strcmp(argv[1], corners[i].name) == 0)
            return corners[i].run(), 0;
    return 2;
}
