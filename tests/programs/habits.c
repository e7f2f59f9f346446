// Checks that one of a program's habits works as it does with no profiler.
//
// usage: habits timers|blocked|shared|children|filter|sigint|traceme|attach|ring
#include "burn.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t caught[NSIG];

static void count_signal(int number)
{
    caught[number]++;
}

static void timers(void)
{
    struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG };
    timer_t timer;

    for (int number = 1; number < SIGSYS; number++)
        signal(number, count_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 10000 }, { 0, 10000 } }, NULL);
    CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){ .it_value = { 0, 50000000 } }, NULL) == 0);
    while (caught[SIGPROF] < 30 || !caught[SIGURG])
        spin(100000);
    for (int number = 1; number < SIGSYS; number++)
        CHECK(number == SIGPROF || caught[number] == (number == SIGURG));
}

static void blocked(void)
{
    sigset_t all, pending;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    raise(SIGUSR1);
    burn(300);
    CHECK(sigwaitinfo(&all, NULL) == SIGUSR1);
    sigemptyset(&pending);
    sigpending(&pending);
    CHECK(!memcmp(&pending, &(unsigned long){ 0 }, sizeof(unsigned long)));
}

// A window that wrote to the real memory would make each count too high.
static void shared(void)
{
    enum { ROUNDS = 100000000 };
    int file = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0600);
    long saved;

    CHECK(ftruncate(file, sizeof saved) == 0);
    volatile long *mapped = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    volatile long *anonymous =
        mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < ROUNDS; i++) {
        *mapped += 1;
        *anonymous += 2;
    }
    CHECK(pread(file, &saved, sizeof saved, 0) == sizeof saved);
    CHECK(saved == ROUNDS && *anonymous == 2L * ROUNDS);
}

static void children(void)
{
    int ends[2], status;

    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    burn(150);
    if (!child)
        _exit(7);
    close(ends[1]);
    CHECK(read(ends[0], &status, 1) == 0);
    CHECK(waitpid(-1, &status, __WALL | WUNTRACED) == child && WEXITSTATUS(status) == 7);
    CHECK(waitpid(-1, &status, __WALL) == -1 && errno == ECHILD);
}

static void *filtered_thread(void *unused)
{
    burn(300);
    return unused;
}

#define KILL_AT(number)                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

static void filter(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        KILL_AT(SYS_timer_create),
        KILL_AT(SYS_timer_settime),
        KILL_AT(SYS_timer_delete),
        KILL_AT(-1U),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    pthread_t thread;

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){ sizeof steps / sizeof *steps, steps }) == 0);
    CHECK(pthread_create(&thread, NULL, filtered_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

static void sigint(void)
{
    signal(SIGINT, count_signal);
    puts("ready");
    fflush(stdout);
    while (!caught[SIGINT])
        spin(100000);
    burn(200);
    CHECK(caught[SIGINT] == 1);
}

static void traceme(void)
{
    pid_t child = fork();
    int status;

    for (int i = 0; !child && i < 2000; i++)
        getppid();
    if (!child)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// As strace does, to a child that is asleep and has threads.
static void attach(void)
{
    pid_t child = fork();
    int status;

    if (!child) {
        pthread_create(&(pthread_t){ 0 }, NULL, filtered_thread, NULL);
        _exit(pause());
    }
    burn(100);
    for (int i = 0; i < 2000; i++)
        getppid();

    long failed = ptrace(PTRACE_SEIZE, child, NULL, NULL);
    kill(child, SIGKILL);
    CHECK(!failed && waitpid(child, &status, 0) == child);
}

// Submits a timeout of so many milliseconds and waits for it, while children end.
static void wait_on_ring(long timeout_ms, const struct io_uring_getevents_arg *limit)
{
    struct io_uring_params params = { 0 };
    struct __kernel_timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000000 };
    int ring = (int)syscall(SYS_io_uring_setup, 4, &params), access = PROT_READ | PROT_WRITE;

    if (ring < 0 || !(params.features & IORING_FEAT_EXT_ARG))
        exit(77);

    char *queues = mmap(NULL, 4096, access, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, 4096, access, MAP_SHARED, ring, IORING_OFF_SQES);
    *entry =
        (struct io_uring_sqe){ .opcode = IORING_OP_TIMEOUT, .addr = (size_t)&timeout, .len = 1 };
    *(volatile unsigned *)(queues + params.sq_off.tail) = 1;
    for (unsigned i = 1; i <= 3; i++)
        if (!fork())
            _exit(usleep(i * 60000));

    double start = clock_ms(CLOCK_MONOTONIC);
    CHECK(syscall(SYS_io_uring_enter, ring, 1, 1,
                  IORING_ENTER_GETEVENTS | (limit ? IORING_ENTER_EXT_ARG : 0), limit,
                  limit ? sizeof *limit : 0) == 1);
    CHECK(clock_ms(CLOCK_MONOTONIC) - start >= 299);
    CHECK(*(volatile unsigned *)(queues + params.cq_off.tail) == !limit);
}

static void ring(void)
{
    struct __kernel_timespec limit = { 0, 300000000 };

    wait_on_ring(300, NULL);
    wait_on_ring(1000000, &(struct io_uring_getevents_arg){ .ts = (size_t)&limit });
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*check)(void);
    } habits[] = { { "timers", timers },     { "blocked", blocked }, { "shared", shared },
                   { "children", children }, { "filter", filter },   { "sigint", sigint },
                   { "traceme", traceme },   { "attach", attach },   { "ring", ring } };

    for (size_t i = 0; argc == 2 && i < sizeof habits / sizeof *habits; i++) {
        if (!strcmp(argv[1], habits[i].name)) {
            habits[i].check();
            puts("undisturbed");
            return 0;
        }
    }
    return 2;
}
