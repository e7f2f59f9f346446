// The program that runs in the sandbox: no libc and no thread-local storage.
//
// It is compiled to use general registers alone, so the target's vector state stays in the CPU
// from one block to the next. Its C code never returns into a block: each entry from translated
// code starts afresh at the top of the stub's stack.
#pragma once

#include "sandbox/replay_protocol.h"

#include <elf.h>
#include <signal.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

// The linker's names for the first byte of the program, and for its dynamic section.
extern char __ehdr_start[];
extern const Elf64_Dyn _DYNAMIC[];
extern const char _end[];

#define STUB_BASE ((uint64_t)__ehdr_start)
#define STUB_SHARED ((StubShared *)(STUB_BASE + STUB_SHARED_OFFSET))
#define STUB_CODE ((const StubCode *)(STUB_BASE + STUB_CODE_OFFSET))
#define STUB_REPLAY_SHARED \
    ((ReplayShared *)(STUB_BASE + STUB_SHARED_OFFSET + offsetof(StubShared, log)))
#define STUB_REPLAY_MAP_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE)

static inline uint64_t stub_mix(uint64_t word)
{
    word = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return word ^ word >> 29;
}

static inline uint64_t stub_ticks(void)
{
    uint32_t low, high;

    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

// entry.S
long stub_syscall(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
                  uint64_t f);
void stub_syscall_end(void); // not a function: the address after its system call
void stub_return_from_signal(void);
// Loads the shared registers and jumps to the code, which comes back through stub_leave_block().
_Noreturn void stub_enter_block(const uint8_t *code);
void stub_leave_block(void);
// Enters the code likewise, and returns when it or a signal handler goes to the second function.
void stub_call_target(uint64_t code_addr);
void stub_return_from_target(void);

// main.c
_Noreturn void stub_main(void);
// If the system call fails, tells unskid and exits.
long stub_must(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f);
// Sends the reply and obeys requests. Returns only for STUB_MAP_RESUME.
void stub_serve(StubReply reply);

// confine.c
void stub_confine(void);

// dispatch.c
void stub_dispatch_init(void);
_Noreturn void stub_run(void);
_Noreturn void stub_block_done(void);
// The components that XSAVE and XRSTOR may be asked for.
uint64_t stub_xfeatures(void);

// replay.c
void stub_replay(void);

// watch.c
void watch_forget_samples(void);
// For a linear trace: a fault ends it, but it has no timer.
void watch_untimed(ReplayRun *run);
void watch_begin(ReplayRun *run);
void watch_end(ReplayRun *run);
void watch_signal(int number, siginfo_t *info, void *context);

// input.c
bool input_read(int fd, uint64_t buffer_addr, uint64_t size);
void input_rewind(void);
// Later runs start where the last one ended.
void input_advance(void);

// undo.c
void undo_init(void);
// Saves the page and makes it writable. Returns false if it is not to be written, or is one too
// many.
bool undo_save(uint64_t fault_addr);
void undo_rewind(void);
uint64_t undo_size(void);
void undo_forget(void);
uint64_t undo_digest(void);

ReplayLines accesses_survey(void);
// Flushes the lines that are in only one half. Nothing but the replay's being repeated may have
// kept those in cache, while the program itself keeps coming back to the others.
void accesses_evict(void);
// Zeroes the bytes that the logged stores wrote, since a variant may have sent those elsewhere.
void accesses_clear_stores(void);

#pragma GCC visibility pop

// Fills the arguments that a system call does not take with zeros.
#define STUB_CALL_WITH(function, number, a, b, c, d, e, f, ...)                                 \
    function(number, (uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d), (uint64_t)(e), \
             (uint64_t)(f))
#define STUB_TRY(...) STUB_CALL_WITH(stub_syscall, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define STUB_MUST(...) STUB_CALL_WITH(stub_must, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
