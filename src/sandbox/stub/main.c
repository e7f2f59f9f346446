// Sets the sandbox up, and talks to unskid.
#include "sandbox/stub/stub.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

// Room for a signal frame with the largest XSAVE area.
#define SIGNAL_STACK_BYTES 65536
#define KERNEL_SA_RESTORER 0x04000000

typedef struct {
    void (*handler)(int, siginfo_t *, void *);
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
} KernelSigaction;

static _Noreturn void quit(void)
{
    for (;;)
        STUB_TRY(SYS_exit_group, 0);
}

static void send_reply(StubReply reply)
{
    STUB_TRY(SYS_write, STUB_FD_SOCKET, &reply, sizeof reply);
}

long stub_must(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f)
{
    long result = stub_syscall(number, a, b, c, d, e, f);

    if (result < 0) {
        send_reply((StubReply){ .kind = STUB_FAILED, .number = (uint32_t)number, .code = -result });
        quit();
    }
    return result;
}

// At start-up this also takes away the kernel's stack and vDSO, which the target's might overlap.
static void unmap_all_but_the_sandbox(void)
{
    uint64_t end = STUB_BASE + STUB_END_OFFSET;

    STUB_MUST(SYS_munmap, 0, STUB_BASE);
    STUB_MUST(SYS_munmap, end, STUB_ADDRESS_LIMIT - end);
}

static void map_from_pool(const StubRequest *request)
{
    STUB_MUST(SYS_mmap, request->runtime_addr, request->size,
              PROT_READ | (request->writable ? PROT_WRITE : 0),
              MAP_SHARED | MAP_FIXED | MAP_POPULATE, STUB_FD_POOL, request->pool_offset);
}

void stub_serve(StubReply reply)
{
    StubRequest request = { 0 };

    send_reply(reply);
    while (STUB_TRY(SYS_read, STUB_FD_SOCKET, &request, sizeof request) == sizeof request) {
        if (request.kind == STUB_RUN)
            stub_run();
        if (request.kind == STUB_MAP_RESUME) {
            map_from_pool(&request);
            return;
        }
        if (request.kind == STUB_REPLAY) {
            stub_replay();
            send_reply((StubReply){ .kind = STUB_READY });
        } else {
            unmap_all_but_the_sandbox();
        }
    }
    quit();
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    const ucontext_t *interrupted = context;

    stub_serve((StubReply){
        .kind = STUB_SIGNAL,
        .number = (uint32_t)number,
        .code = info->si_code,
        .fault_addr = (uint64_t)info->si_addr,
        .code_addr = (uint64_t)interrupted->uc_mcontext.gregs[REG_RIP],
    });
}

// A window's handler is often never returned from, so it must block no fault. Other signals stay
// blocked, but for the two that only a replay has.
static void catch_faults(bool replays)
{
    static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGALRM };
    size_t count = sizeof faults / sizeof *faults - (replays ? 0 : 2);
    static char stack[SIGNAL_STACK_BYTES];
    KernelSigaction action = {
        .handler = replays ? watch_signal : on_signal,
        .flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | KERNEL_SA_RESTORER,
        .restorer = stub_return_from_signal,
        .mask = UINT64_C(1) << (SIGALRM - 1),
    };
    stack_t alternate = { .ss_sp = stack, .ss_size = sizeof stack };
    uint64_t blocked = UINT64_MAX;

    STUB_MUST(SYS_sigaltstack, &alternate);
    for (size_t i = 0; i < count; i++) {
        STUB_MUST(SYS_rt_sigaction, faults[i], &action, NULL, sizeof blocked);
        blocked &= ~(UINT64_C(1) << (faults[i] - 1));
    }
    STUB_MUST(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);
}

static void map_shared_memory(void)
{
    STUB_MUST(SYS_mmap, STUB_SHARED, sizeof(StubShared), PROT_READ | PROT_WRITE,
              MAP_SHARED | MAP_FIXED, STUB_FD_SHARED);
    STUB_MUST(SYS_mmap, STUB_CODE, sizeof(StubCode), PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED,
              STUB_FD_CODE);
    for (int fd = STUB_FD_SHARED; fd < STUB_FD_COUNT; fd++)
        STUB_MUST(SYS_close, fd);
}

// Does the one part of a dynamic loader's job that the stub needs: its only relocations are
// relative ones, for pointers in constants.
static void relocate_self(void)
{
    const Elf64_Rela *relocations = NULL;
    size_t count = 0;

    for (const Elf64_Dyn *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_RELA)
            relocations = (const Elf64_Rela *)(STUB_BASE + entry->d_un.d_ptr);
        else if (entry->d_tag == DT_RELASZ)
            count = entry->d_un.d_val / sizeof *relocations;
    }
    for (size_t i = 0; relocations && i < count; i++)
        *(uint64_t *)(STUB_BASE + relocations[i].r_offset) =
            STUB_BASE + (uint64_t)relocations[i].r_addend;
}

void stub_main(void)
{
    // The shared memory would cover the stub's last variables, and runs would go wrong now and
    // then.
    if ((uint64_t)_end > STUB_BASE + STUB_SHARED_OFFSET)
        quit();
    relocate_self();
    unmap_all_but_the_sandbox();
    map_shared_memory();
    catch_faults(STUB_SHARED->replays);
    if (STUB_SHARED->replays)
        undo_init();
    stub_dispatch_init();
    stub_confine();
    stub_serve((StubReply){ .kind = STUB_READY });
    quit();
}
