// Starts a program as a shell would, and stands in for it towards that shell.
//
// The program gets unskid's descriptors, environment, signal mask and dispositions as they were.
// From launch_new() to launch_free() the calling thread, and threads that it starts, have the
// signals of signals.h blocked, so call it before there are other threads.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Launch Launch;

// Forks a child that waits for launch_release(), so that it can be traced and sampled from its
// exec on. Refuses a program that would gain privileges, which it cannot do while profiled.
Launch *launch_new(char *const *argv, GError **error);
// Kills a child that was never released.
void launch_free(Launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)

pid_t launch_pid(const Launch *launch);
// Lets the child exec, and waits until it has. The error is ERROR_NOT_FOUND or
// ERROR_NOT_EXECUTABLE if it could not; the child then exits, and the caller reaps it.
bool launch_release(Launch *launch, GError **error);

// Sleeps until a child changes state or the time is up. Meanwhile it passes on to the program the
// signals that other processes send to unskid; those from the terminal reach it anyway.
void launch_sleep(Launch *launch, uint64_t timeout_ns);
// Call when the program has stopped for a signal. If that is job control, unskid stops too, so
// that the shell notices, and this returns after `fg` or `bg`.
void launch_follow_stop(Launch *launch, int stop_signal);
// For a tracer that sees a signal to end, such as SIGTERM, which was sent to the program alone.
void launch_note_stop_request(Launch *launch);
// Whether the program or unskid has had such a signal, even if the program then exited normally.
bool launch_was_told_to_stop(const Launch *launch);

// Whether running the file would gain privileges that being traced or sampled withholds.
bool launch_is_privileged(const char *path);
// The exit status that mirrors a waitpid() status. For a fatal signal it does not return, but
// dies of the same one, without a core dump.
int launch_mirror_status(int wait_status);
