#include "sandbox/sandbox.h"

#include "base/clock.h"
#include "base/error.h"
#include "sandbox/image.h"
#include "target/host/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// Long enough for the slowest single instruction, on a machine that is badly overloaded.
#define PATIENCE_NS (5 * NS_PER_S)

// The descriptors that the stub starts with, by their numbers there.
typedef struct {
    int fds[STUB_FD_COUNT];
} Inheritance;

static void inheritance_clear(Inheritance *inheritance)
{
    for (size_t i = 0; i < STUB_FD_COUNT; i++) {
        if (inheritance->fds[i] >= 0)
            close(inheritance->fds[i]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inheritance, inheritance_clear)

// Takes over `fd`, and moves it above the stub's numbers so that one dup2 cannot undo another.
static bool bequeath(Inheritance *inheritance, int number, int fd, GError **error)
{
    if (fd < 0)
        return false;
    inheritance->fds[number] = fcntl(fd, F_DUPFD_CLOEXEC, STUB_FD_COUNT);
    bool moved =
        inheritance->fds[number] >= 0 || error_from_errno(error, "cannot copy a descriptor");

    close(fd);
    return moved;
}

static void *share(Inheritance *inheritance, int number, size_t size, GError **error)
{
    if (!bequeath(inheritance, number, image_of_zeros("unskid-window", size, error), error))
        return NULL;
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, inheritance->fds[number], 0);

    if (memory != MAP_FAILED)
        return memory;
    error_from_errno(error, "cannot map its memory");
    return NULL;
}

static bool share_memory(Sandbox *sandbox, Inheritance *inheritance, GError **error)
{
    if (!(sandbox->pool = share(inheritance, STUB_FD_POOL, SANDBOX_POOL_BYTES, error)) ||
        !(sandbox->shared = share(inheritance, STUB_FD_SHARED, sizeof(StubShared), error)) ||
        !(sandbox->code = share(inheritance, STUB_FD_CODE, sizeof(StubCode), error)))
        return false;
    sandbox->shared->uid = sandbox->placement.uid;
    sandbox->shared->gid = sandbox->placement.gid;
    sandbox->shared->replays = sandbox->replays;
    // From now on, only the mapping just made can write the code.
    return fcntl(inheritance->fds[STUB_FD_CODE], F_ADD_SEALS, F_SEAL_FUTURE_WRITE) == 0 ||
           error_from_errno(error, "cannot seal its code");
}

static bool connect_socket(Sandbox *sandbox, Inheritance *inheritance, GError **error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(error, "cannot create its socket");
    sandbox->socket = ends[0];
    return bequeath(inheritance, STUB_FD_SOCKET, ends[1], error);
}

// A session of its own keeps the terminal's signals away. Returns an errno.
static int spawn_with(const posix_spawn_file_actions_t *actions, pid_t *pid)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", STUB_FD_PROGRAM);
    char *argv[] = { "unskid-sandbox", NULL }, *envp[] = { NULL };
    posix_spawnattr_t attributes;
    sigset_t all;

    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn(pid, path, actions, &attributes, argv, envp);

    posix_spawnattr_destroy(&attributes);
    return failure;
}

static bool spawn(Sandbox *sandbox, const Inheritance *inheritance, GError **error)
{
    posix_spawn_file_actions_t actions;

    posix_spawn_file_actions_init(&actions);
    for (int number = 0; number < STUB_FD_COUNT; number++)
        posix_spawn_file_actions_adddup2(&actions, inheritance->fds[number], number);
    posix_spawn_file_actions_addclosefrom_np(&actions, STUB_FD_COUNT);
    int failure = spawn_with(&actions, &sandbox->pid);

    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    if (failure)
        return error_from_errno(error, "cannot run its program");
    sandbox->pidfd = (int)syscall(SYS_pidfd_open, sandbox->pid, 0);
    return sandbox->pidfd >= 0 || error_from_errno(error, "pidfd_open");
}

static bool launch(Sandbox *sandbox, GError **error)
{
    g_auto(Inheritance) inheritance;

    memset(&inheritance, -1, sizeof inheritance);
    return share_memory(sandbox, &inheritance, error) &&
           connect_socket(sandbox, &inheritance, error) &&
           bequeath(&inheritance, STUB_FD_PROGRAM,
                    image_of_stub(sandbox->placement.base_addr, error), error) &&
           spawn(sandbox, &inheritance, error);
}

static bool await_ready(Sandbox *sandbox, GError **error)
{
    StubReply reply;

    if (!sandbox_await(sandbox, &reply))
        return error_set(error, ERROR_FAILED, "it did not answer");
    errno = (int)reply.code;
    return reply.kind == STUB_READY || error_from_errno(error, "system call %u", reply.number);
}

static Sandbox *start(const Placement *placement, bool replays, GError **error)
{
    g_autoptr(Sandbox) sandbox = g_new(Sandbox, 1);

    *sandbox = (Sandbox){ .placement = *placement, .replays = replays, .socket = -1, .pidfd = -1 };
    if (launch(sandbox, error) && await_ready(sandbox, error))
        return g_steal_pointer(&sandbox);
    g_prefix_error(error, "cannot start the sandbox: ");
    return NULL;
}

Sandbox *sandbox_start(const Placement *placement, GError **error)
{
    return start(placement, false, error);
}

Sandbox *sandbox_start_for_replays(const Placement *placement, GError **error)
{
    Sandbox *sandbox = start(placement, true, error);
    HostFacts host = host_facts();

    if (sandbox)
        host_keep_to_one_core_kind(&host, sandbox->pid, &(cpu_set_t){ 0 });
    return sandbox;
}

// Unlike a pid, the pidfd cannot come to mean another process after someone else has reaped it.
static void kill_and_reap(int pidfd)
{
    siginfo_t info;

    if (syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0) == 0)
        TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)pidfd, &info, WEXITED));
    close(pidfd);
}

static void unshare_memory(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}

void sandbox_free(Sandbox *sandbox)
{
    if (sandbox->socket >= 0)
        close(sandbox->socket);
    if (sandbox->pidfd >= 0)
        kill_and_reap(sandbox->pidfd);
    unshare_memory(sandbox->pool, SANDBOX_POOL_BYTES);
    unshare_memory(sandbox->shared, sizeof(StubShared));
    unshare_memory(sandbox->code, sizeof(StubCode));
    g_free(sandbox);
}

_Static_assert(XSTATE_MAX_BYTES <= STUB_XSTATE_BYTES, "the sandbox must hold any thread's state");

static StubRegisters registers_of(const struct user_regs_struct *regs)
{
    return (StubRegisters){
        regs->rax,
        regs->rcx,
        regs->rdx,
        regs->rbx,
        regs->rsp,
        regs->rbp,
        regs->rsi,
        regs->rdi,
        regs->r8,
        regs->r9,
        regs->r10,
        regs->r11,
        regs->r12,
        regs->r13,
        regs->r14,
        regs->r15,
        regs->eflags & RFLAGS_STATUS_AND_DIRECTION,
        regs->rip,
    };
}

void sandbox_load_state(Sandbox *sandbox, const ThreadState *state)
{
    StubShared *shared = sandbox->shared;

    shared->registers = registers_of(&state->regs);
    shared->fs_base = state->regs.fs_base;
    shared->gs_base = state->regs.gs_base;
    memcpy(shared->xstate, state->xstate, state->xstate_size);
}

void sandbox_send(Sandbox *sandbox, StubRequest request)
{
    if (send(sandbox->socket, &request, sizeof request, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        shutdown(sandbox->socket, SHUT_RDWR);
}

static int poll_until(int fd, uint64_t deadline_ns)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t left_ns = deadline_ns - MIN(now_ns, deadline_ns);
    struct timespec timeout = { (time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S) };

    return ppoll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, &timeout, NULL);
}

SandboxAnswer sandbox_receive(Sandbox *sandbox, uint64_t deadline_ns, StubReply *reply)
{
    if (TEMP_FAILURE_RETRY(poll_until(sandbox->socket, deadline_ns)) == 0)
        return SANDBOX_BUSY;
    bool whole = recv(sandbox->socket, reply, sizeof *reply, MSG_DONTWAIT) == sizeof *reply;

    return whole ? SANDBOX_REPLIED : SANDBOX_GONE;
}

bool sandbox_await(Sandbox *sandbox, StubReply *reply)
{
    if (sandbox_receive(sandbox, clock_now_ns() + PATIENCE_NS, reply) == SANDBOX_REPLIED)
        return true;
    shutdown(sandbox->socket, SHUT_RDWR);
    return false;
}

bool sandbox_is_idle(Sandbox *sandbox)
{
    StubReply reply;

    return sandbox_receive(sandbox, 0, &reply) == SANDBOX_BUSY;
}
