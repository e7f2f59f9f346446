// What /proc says of one thread. A thread's id finds it, whichever process it is in.
#pragma once

#include "profile/kernel.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    char name[64];
    char state; // 'R' if running or ready to, 'S' if asleep, 'Z' if ended, and so on
    uint64_t faults;
    uint64_t user_ns, kernel_ns; // in steps of 10 ms
} TaskUsage;

// Bit n - 1 stands for signal n.
typedef uint64_t SignalSet;

typedef struct {
    char state;
    pid_t pid, parent_pid, tracer_pid;
    pid_t own_tid; // in its own PID namespace
    uid_t uid;
    int threads;
    SignalSet blocked, ignored, caught;
    int seccomp_mode;
    int seccomp_filters;        // -1 before Linux 5.9
    uint64_t sleeps;            // how often it has given up the CPU
    bool store_bypass_disabled; // by the kernel, against Spectre variant 4
} TaskStatus;

// These return false if the thread is gone.
bool task_usage(pid_t tid, TaskUsage *usage);
bool task_status(pid_t tid, TaskStatus *status);
// Also false if the kernel keeps no such counts.
bool task_io(pid_t tid, IoCounts *counts);
// The ids (pid_t) of the process's threads; none if it is gone.
GArray *task_list(pid_t pid);

// Whether it may be under a seccomp filter that unskid is not under.
bool task_has_own_filter(const TaskStatus *status);
// Whether the signal would do nothing to it.
bool task_ignores(const TaskStatus *status, int number);

static inline SignalSet signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}
