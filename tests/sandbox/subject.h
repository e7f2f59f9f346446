// A stopped child process that is about to run a piece of test code.
#pragma once

#include "sandbox/window/window.h"

// The address of this code, in Intel syntax, followed by a system call. Write braces as %{ and %}.
#define CODE(text)                                                                             \
    ({                                                                                         \
        const void *code_;                                                                     \
        __asm__(".pushsection .text.subject, \"ax\"\n.Lcode%=:\n.intel_syntax noprefix\n" text \
                "\nsyscall\n.att_syntax\n.popsection\nlea .Lcode%=(%%rip), %0"                 \
                : "=r"(code_));                                                                \
        code_;                                                                                 \
    })

// Test code may use this memory freely. It starts as random bytes, with rbx at its start, rsp at
// SUBJECT_STACK and the gs base at SUBJECT_GS. The other registers are random too.
#define SUBJECT_DATA_BYTES 0x8000
#define SUBJECT_STACK 0x7000
#define SUBJECT_GS 0x4000
extern uint8_t subject_data[SUBJECT_DATA_BYTES];

// Limits that a slow machine does not reach.
#define SUBJECT_LIMITS \
    ((WindowLimits){ .steps = 200000, .time_ns = 60 * NS_PER_S, .bytes = 64 << 20 })

typedef struct {
    ThreadState state; // change it freely before a window or a run
    GArray *sites;     // the runtime address of each SiteId of the last window
    WindowResult window;
} Subject;

Subject *subject_new(const void *code);
// The child first changes to this user and group.
Subject *subject_new_as(const void *code, uid_t user);
void subject_free(Subject *subject);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_free)

// All windows share this, as they do in a recording.
WindowRunner *subject_runner(void);
const WindowResult *subject_window(Subject *subject, WindowLimits limits);
const Step *subject_step(const Subject *subject, size_t index);
uint64_t subject_step_addr(const Subject *subject, size_t index);

void subject_read(const Subject *subject, const void *address, void *bytes, size_t size);
// These run the child itself, and update its state.
void subject_single_step(Subject *subject);
void subject_run_to(Subject *subject, uint64_t runtime_addr);
