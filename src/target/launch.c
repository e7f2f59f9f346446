#include "target/launch.h"

#include "base/clock.h"
#include "base/error.h"
#include "target/signals.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { EXIT_NOT_STARTED = 127, EXIT_SIGNALLED = 128 };

struct Launch {
    char *program;
    pid_t pid;
    int link; // a socket to the child, closed by its exec; -1 after that
    SavedSignals signals;
    uint64_t stop_key_ns; // when the terminal last asked the job to stop
    bool told_to_stop;
};

bool launch_is_privileged(const char *path)
{
    struct statvfs mount;
    struct stat file;

    if (geteuid() == 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) > 0 || stat(path, &file) ||
        statvfs(path, &mount) || mount.f_flag & ST_NOSUID)
        return false;
    return (file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
           (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getegid()) ||
           getxattr(path, "security.capability", NULL, 0) > 0;
}

static bool check_unprivileged(const char *program, GError **error)
{
    g_autofree char *path = g_find_program_in_path(program);

    return !path || !launch_is_privileged(path) ||
           error_set(error, ERROR_REFUSED,
                     "%s is setuid or has capabilities, and the kernel lets only root profile "
                     "such a program: run unskid with sudo, or profile a plain copy",
                     path);
}

static G_NORETURN void exec_when_released(char *const *argv, int link, const SavedSignals *signals)
{
    if (TEMP_FAILURE_RETRY(read(link, &(char){ 0 }, 1)) == 1) {
        signals_restore(signals);
        execvp(argv[0], argv);
        send(link, &(int){ errno }, sizeof(int), MSG_NOSIGNAL);
    }
    _exit(EXIT_NOT_STARTED);
}

Launch *launch_new(char *const *argv, GError **error)
{
    int link[2];

    if (!check_unprivileged(argv[0], error))
        return NULL;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link)) {
        error_from_errno(error, "cannot start %s", argv[0]);
        return NULL;
    }

    g_autoptr(Launch) launch = g_new(Launch, 1);
    *launch = (Launch){ .program = g_strdup(argv[0]), .link = link[0], .signals = signals_hold() };
    launch->pid = fork();
    if (launch->pid == 0) {
        close(link[0]);
        exec_when_released(argv, link[1], &launch->signals);
    }
    if (launch->pid < 0)
        error_from_errno(error, "cannot start %s", argv[0]);
    close(link[1]);
    return launch->pid < 0 ? NULL : g_steal_pointer(&launch);
}

void launch_free(Launch *launch)
{
    if (launch->link >= 0) {
        close(launch->link);
        if (launch->pid > 0 && waitpid(launch->pid, NULL, WNOHANG | __WALL) == 0 &&
            kill(launch->pid, SIGKILL) == 0)
            waitpid(launch->pid, NULL, __WALL);
    }
    signals_release(&launch->signals);
    g_free(launch->program);
    g_free(launch);
}

pid_t launch_pid(const Launch *launch)
{
    return launch->pid;
}

static bool explain_exec_failure(const char *program, int number, GError **error)
{
    g_autofree char *path = g_find_program_in_path(program);

    if (number != ENOENT)
        return error_set(error, ERROR_NOT_EXECUTABLE, "cannot run %s: %s", program,
                         g_file_test(program, G_FILE_TEST_IS_DIR) ? "it is a folder"
                                                                  : g_strerror(number));
    if (path)
        return error_set(error, ERROR_NOT_FOUND, "cannot run %s: its interpreter is missing", path);
    if (!strchr(program, '/') && g_file_test(program, G_FILE_TEST_IS_REGULAR))
        return error_set(error, ERROR_NOT_FOUND, "cannot find %s in PATH; did you mean ./%s?",
                         program, program);
    return error_set(error, ERROR_NOT_FOUND, "cannot find the program %s", program);
}

bool launch_release(Launch *launch, GError **error)
{
    int number;

    send(launch->link, "", 1, MSG_NOSIGNAL);

    bool failed = TEMP_FAILURE_RETRY(read(launch->link, &number, sizeof number)) == sizeof number;
    close(launch->link);
    launch->link = -1;
    return !failed || explain_exec_failure(launch->program, number, error);
}

static bool is_job_control(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

// The terminal signals the whole group, but tells only a session's leader that it has hung up.
// What the program sends to its own group, it has already.
static bool is_for_program(const Launch *launch, const siginfo_t *info)
{
    if (info->si_code > SI_USER)
        return info->si_signo == SIGHUP && getsid(0) == getpid();
    return info->si_signo != SIGCHLD && info->si_pid != getpid() && info->si_pid != launch->pid;
}

void launch_sleep(Launch *launch, uint64_t timeout_ns)
{
    siginfo_t info;
    int number = signals_take(timeout_ns, &info);

    launch->told_to_stop |= signals_is_stop_request(number);
    if (is_job_control(number))
        launch->stop_key_ns = clock_now_ns();
    if (number && is_for_program(launch, &info))
        kill(launch->pid, number);
}

void launch_note_stop_request(Launch *launch)
{
    launch->told_to_stop = true;
}

bool launch_was_told_to_stop(const Launch *launch)
{
    return launch->told_to_stop || signals_stop_is_pending();
}

// Whoever sends SIGSTOP to the program alone will continue it alone, so unskid must stay awake.
void launch_follow_stop(Launch *launch, int stop_signal)
{
    if (is_job_control(stop_signal))
        signals_suffer(stop_signal);
    else if (launch->stop_key_ns && clock_now_ns() - launch->stop_key_ns < NS_PER_S)
        signals_suffer(SIGTSTP);
    launch->stop_key_ns = 0;
}

int launch_mirror_status(int wait_status)
{
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    signals_suffer(WTERMSIG(wait_status));
    return EXIT_SIGNALLED + WTERMSIG(wait_status);
}
