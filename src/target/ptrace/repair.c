#include "target/ptrace/repair.h"

#include "base/clock.h"
#include "target/ptrace/trampoline.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#define MEMORY_DEVICES_MAJOR 1        // /dev/zero, /dev/urandom
#define MAX_TRANSFER_BYTES 0x7ffff000 // the kernel moves no more in one call
// Of io_uring_enter(), newer than some headers. With either, its timeout cannot be shortened.
#define RING_ABSOLUTE_TIMEOUT (1U << 5)
#define RING_REGISTERED_ARGUMENT (1U << 6)

typedef enum { TIMEOUT_NONE, TIMEOUT_MS, TIMEOUT_TIMESPEC, TIMEOUT_RING } TimeoutForm;
typedef enum { DATA_NONE, DATA_BUFFER, DATA_VECTOR, DATA_MESSAGE } DataForm;

// Arguments count from 0. Every call here may be made again after EINTR.
typedef struct Mendable {
    long number;
    TimeoutForm timeout;
    DataForm data;
    uint8_t argument; // the timeout's, or the data's
    uint8_t flags;    // the argument with the MSG_ flags, or 0
    long piece_call;  // moves one buffer of the data
} Mendable;

static const Mendable mendables[] = {
    { SYS_epoll_wait, TIMEOUT_MS, .argument = 3 },
    { SYS_epoll_pwait, TIMEOUT_MS, .argument = 3 },
    { SYS_epoll_pwait2, TIMEOUT_TIMESPEC, .argument = 3 },
    { SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, .argument = 2 },
    { SYS_semtimedop, TIMEOUT_TIMESPEC, .argument = 3 },
    { SYS_io_getevents, TIMEOUT_TIMESPEC, .argument = 4 },
    { SYS_io_uring_enter, TIMEOUT_RING, .argument = 4 },
    { SYS_write, .data = DATA_BUFFER, .argument = 1, .piece_call = SYS_write },
    { SYS_writev, .data = DATA_VECTOR, .argument = 1, .piece_call = SYS_write },
    { SYS_sendto, .data = DATA_BUFFER, .argument = 1, .flags = 3, .piece_call = SYS_sendto },
    { SYS_sendmsg, .data = DATA_MESSAGE, .argument = 1, .flags = 2, .piece_call = SYS_sendto },
    { SYS_read, .data = DATA_BUFFER, .argument = 1, .piece_call = SYS_read },
    { SYS_recvfrom, .data = DATA_BUFFER, .argument = 1, .flags = 3, .piece_call = SYS_recvfrom },
    { SYS_getrandom, .data = DATA_BUFFER, .argument = 0, .piece_call = SYS_getrandom },
    { .number = SYS_semop },
    { .number = SYS_readv },
    { .number = SYS_recvmsg },
    { .number = SYS_recvmmsg },
    { .number = SYS_sendmmsg },
    { .number = SYS_accept },
    { .number = SYS_accept4 },
    { .number = SYS_connect },
};

static unsigned long long *argument(Regs *regs, unsigned index)
{
    unsigned long long *all[] = { &regs->rdi, &regs->rsi, &regs->rdx,
                                  &regs->r10, &regs->r8,  &regs->r9 };

    return all[index];
}

static const Mendable *mendable_at(const Tracee *tracee)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mendables); i++)
        if ((uint64_t)mendables[i].number == tracee->regs.orig_rax)
            return tracee_is_returning(tracee) ? &mendables[i] : NULL;
    return NULL;
}

static bool failed_with_eintr(const Regs *regs)
{
    return (int64_t)regs->rax == -EINTR;
}

// io_uring_enter() returns the number of requests that it submitted, however its wait ended.
static bool submitted_and_waited(const Regs *regs)
{
    return regs->orig_rax == SYS_io_uring_enter && regs->rax == (uint32_t)regs->rsi &&
           (uint32_t)regs->rdx && regs->r10 & IORING_ENTER_GETEVENTS;
}

static struct iovec past(struct iovec buffer, uint64_t done_bytes)
{
    return (struct iovec){ (char *)buffer.iov_base + done_bytes, buffer.iov_len - done_bytes };
}

static struct iovec next_in_vector(const Tracee *tracee, uint64_t vector_addr, uint64_t count,
                                   uint64_t done_bytes)
{
    struct iovec vector[UIO_MAXIOV];

    if (count > UIO_MAXIOV || !tracee_read(tracee, vector_addr, vector, count * sizeof *vector))
        count = 0;
    for (size_t i = 0; i < count; done_bytes -= vector[i++].iov_len)
        if (done_bytes < vector[i].iov_len)
            return past(vector[i], done_bytes);
    return (struct iovec){ 0 };
}

// The buffer that a transfer would have moved next; empty if there is none.
static struct iovec next_piece(const Tracee *tracee, const Mendable *call, Regs regs)
{
    uint64_t addr = *argument(&regs, call->argument), size = *argument(&regs, call->argument + 1U);
    struct msghdr message;

    if ((int64_t)regs.rax <= 0 || regs.rax >= MAX_TRANSFER_BYTES)
        return (struct iovec){ 0 };
    if (call->data == DATA_BUFFER && regs.rax < size)
        return past((struct iovec){ (void *)addr, size }, regs.rax);
    if (call->data == DATA_VECTOR)
        return next_in_vector(tracee, addr, size, regs.rax);
    if (call->data == DATA_MESSAGE && tracee_read(tracee, addr, &message, sizeof message))
        return next_in_vector(tracee, (uintptr_t)message.msg_iov, message.msg_iovlen, regs.rax);
    return (struct iovec){ 0 };
}

static bool is_blocking(pid_t tid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fdinfo/%d", tid, fd);
    g_autofree char *text = NULL;
    const char *flags =
        g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "flags:") : NULL;

    return flags && !(g_ascii_strtoull(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static bool is_stream_socket(const char *path)
{
    char protocol[32] = "";

    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return g_str_has_prefix(protocol, "TCP") || g_str_equal(protocol, "UNIX-STREAM");
}

// Whether the call, left alone, would have moved all of its bytes.
static bool promises_all(const Tracee *tracee, const Mendable *call, MendScope scope)
{
    Regs regs = tracee->regs;
    uint64_t flags = call->flags ? *argument(&regs, call->flags) : 0;
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tracee->tid, (int)regs.rdi);
    struct stat file;

    if (call->number == SYS_getrandom)
        return true;
    if (call->number == SYS_io_uring_enter)
        return scope == MEND_ALL;
    if (flags & (MSG_DONTWAIT | MSG_PEEK) || stat(path, &file))
        return false;
    if (call->number == SYS_read)
        return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES_MAJOR &&
               is_blocking(tracee->tid, (int)regs.rdi);
    if (call->number == SYS_recvfrom && !(flags & MSG_WAITALL && is_stream_socket(path)))
        return false;
    return (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode) ||
            (S_ISSOCK(file.st_mode) && scope == MEND_ALL)) &&
           is_blocking(tracee->tid, (int)regs.rdi);
}

// False if there is no such timeout.
static bool read_time_left(const Tracee *tracee, uint64_t timeout_addr, uint64_t waited_ns,
                           struct timespec *left)
{
    if (!timeout_addr || !tracee_read(tracee, timeout_addr, left, sizeof *left) ||
        left->tv_sec >= INT32_MAX)
        return false;

    uint64_t whole_ns = (uint64_t)left->tv_sec * NS_PER_S + (uint64_t)left->tv_nsec;
    *left = clock_timespec(whole_ns - MIN(whole_ns, waited_ns));
    return true;
}

// Returns the address of a copy of the wait's arguments that has the time left, or 0.
static uint64_t shorten_ring_wait(const Tracee *tracee, const Regs *regs, uint64_t waited_ns)
{
    struct {
        struct io_uring_getevents_arg wait;
        struct timespec left;
    } copy = { 0 };
    uint64_t copy_addr = tracee_push(tracee, &copy, sizeof copy);

    if (!(regs->r10 & IORING_ENTER_EXT_ARG) ||
        regs->r10 & (RING_ABSOLUTE_TIMEOUT | RING_REGISTERED_ARGUMENT) ||
        !tracee_read(tracee, regs->r8, &copy.wait, sizeof copy.wait) ||
        !read_time_left(tracee, copy.wait.ts, waited_ns, &copy.left))
        return 0;
    copy.wait.ts = copy_addr + sizeof copy.wait;
    return tracee_push(tracee, &copy, sizeof copy);
}

static void shorten_timeout(const Tracee *tracee, Regs *regs, uint64_t waited_ns)
{
    const Mendable *call = tracee->repair.call;
    unsigned long long *timeout = argument(regs, call->argument);
    struct timespec left;

    if (call->timeout == TIMEOUT_MS && (int)*timeout > 0)
        *timeout = (uint32_t)*timeout - MIN((uint32_t)*timeout, waited_ns / NS_PER_MS);
    else if (call->timeout == TIMEOUT_TIMESPEC &&
             read_time_left(tracee, *timeout, waited_ns, &left))
        *timeout = tracee_push(tracee, &left, sizeof left) ?: *timeout;
    else if (call->timeout == TIMEOUT_RING)
        *timeout = shorten_ring_wait(tracee, regs, waited_ns) ?: *timeout;
}

static void aim_at_rest(Tracee *tracee, Regs *regs)
{
    const Mendable *call = tracee->repair.call;
    struct iovec piece = next_piece(tracee, call, tracee->repair.cut);

    if (call->flags) {
        regs->r10 =
            *argument(regs, call->flags) | (call->piece_call == SYS_sendto ? MSG_NOSIGNAL : 0);
        regs->r8 = regs->r9 = 0; // a stream needs no address
    }
    regs->orig_rax = (uint64_t)call->piece_call;
    *argument(regs, call->argument) = (uintptr_t)piece.iov_base;
    *argument(regs, call->argument + 1U) = tracee->repair.piece_bytes = piece.iov_len;
}

// The registers at the start of the call that does the rest.
static Regs next_call(Tracee *tracee, uint64_t waited_ns)
{
    const Regs *cut = &tracee->repair.cut;
    ResultRule rule = failed_with_eintr(cut) ? RESULT_CALLS : RESULT_SUMMED;
    Regs regs = *cut;

    if (submitted_and_waited(cut))
        regs.rsi = 0;
    else if (!failed_with_eintr(cut))
        aim_at_rest(tracee, &regs);
    if (waited_ns)
        shorten_timeout(tracee, &regs, waited_ns);
    if (tracee->launched && memcmp(&regs, cut, sizeof regs) != 0)
        tracee_guard(tracee, !trampoline_divert(tracee, &regs, cut, rule));
    regs.rax = (uint64_t)-ENOSYS;
    return regs;
}

// A call that has done nothing yet is simply made again, should unskid die now.
static void rewind_call(Tracee *tracee, const Mendable *call)
{
    Regs regs = tracee->regs;

    tracee->repair = (Repair){ .stage = REPAIR_REWOUND, .call = call, .cut = regs };
    if (!failed_with_eintr(&regs))
        regs = next_call(tracee, 0);
    regs = tracee_rewound(&regs);
    tracee_set_regs(tracee, &regs);
}

bool repair_may_be_needed(const Tracee *tracee)
{
    const Mendable *call = mendable_at(tracee);

    return call && (failed_with_eintr(&tracee->regs) || submitted_and_waited(&tracee->regs) ||
                    next_piece(tracee, call, tracee->regs).iov_len);
}

void repair_begin(Tracee *tracee, MendScope scope)
{
    const Mendable *call = mendable_at(tracee);

    if (repair_may_be_needed(tracee) &&
        (failed_with_eintr(&tracee->regs) ||
         (scope != MEND_WAITS && promises_all(tracee, call, scope))))
        rewind_call(tracee, call);
}

static void finish(Tracee *tracee, const Regs *regs)
{
    tracee->repair.stage = REPAIR_NONE;
    tracee_set_regs(tracee, regs);
    tracee_guard(tracee, false);
}

void repair_cancel(Tracee *tracee)
{
    if (tracee->repair.stage == REPAIR_REWOUND)
        finish(tracee, &tracee->repair.cut);
}

void repair_enter(Tracee *tracee, uint64_t waited_ns)
{
    Regs regs = next_call(tracee, waited_ns);

    tracee->repair.stage = REPAIR_RUNNING;
    tracee_set_regs(tracee, &regs);
}

void repair_leave(Tracee *tracee, MendScope scope)
{
    Repair repair = tracee->repair;
    uint64_t result = tracee->regs.rax;
    bool transfers = !failed_with_eintr(&repair.cut);
    bool cut_again = tracee_will_restart(tracee) || failed_with_eintr(&tracee->regs);

    repair.cut.rax = !transfers ? result : repair.cut.rax + ((int64_t)result > 0 ? result : 0);
    finish(tracee, &repair.cut);
    if (transfers && scope != MEND_WAITS && (cut_again || (result && result == repair.piece_bytes)))
        repair_begin(tracee, MEND_ALL);
    else if (cut_again || ((int64_t)result > 0 && repair.call->data != DATA_NONE))
        repair_begin(tracee, scope);
}

// A wait that is let go merely starts its timeout again.
bool repair_needs_tracer(const Tracee *tracee)
{
    const Repair *repair = &tracee->repair;

    return repair->stage == REPAIR_RUNNING ||
           (repair->stage == REPAIR_REWOUND && !failed_with_eintr(&repair->cut));
}
