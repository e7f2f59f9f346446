// What unskid and the stub agree on for replays, in which the target's code runs untranslated.
//
// unskid fills in a ReplayShared and sends STUB_REPLAY; the stub answers STUB_READY when it has
// obeyed the order. Nothing that the stub writes can be trusted.
#pragma once

#include "sandbox/protocol.h"

#define REPLAY_MAX_RUNS 98
#define REPLAY_MAX_POKES 131072
#define REPLAY_MAX_DETOURS 512
#define REPLAY_MAX_SAMPLES 16384
#define REPLAY_MAX_STEPS 8192
#define REPLAY_MAX_SPANS 8192
#define REPLAY_BUFFER_BYTES (2u << 20)
#define REPLAY_MAX_INPUTS 4
#define REPLAY_INPUT_BYTES \
    (UINT64_C(1) << 20) // of each: 10 ms of a parser that reads 100 MB a second
#define REPLAY_PEEK_WORDS 4
#define REPLAY_HUGE_PAGE_BYTES (UINT64_C(2) << 20)

// Offsets from the sandbox's base address. The first area holds pages as they were before a run
// wrote them, the second the input files, and the third is for unskid to map as it likes.
#define REPLAY_UNDO_OFFSET (UINT64_C(1) << 30)
#define REPLAY_UNDO_BYTES (UINT64_C(512) << 20)
#define REPLAY_INPUT_OFFSET (REPLAY_UNDO_OFFSET + REPLAY_UNDO_BYTES)
#define REPLAY_SPARE_OFFSET (UINT64_C(2) << 30)
#define REPLAY_END_OFFSET (UINT64_C(3) << 30)

typedef enum {
    REPLAY_MAP,     // zeros, readable and writable
    REPLAY_WRITE,   // from the buffer
    REPLAY_PROTECT, // with `prot`
    REPLAY_RUN,     // each of the runs in turn
    REPLAY_ADVANCE, // later runs start from the memory and vector state that the last one left
    REPLAY_RESET,   // rewinds, and then forgets which pages were written
} ReplayOrder;

// Writable memory. It is mapped read-only, so that the stub learns which parts it must rewind.
typedef struct {
    uint64_t start, end;
    uint64_t granule_bytes;
} ReplaySpan;

typedef struct {
    uint64_t runtime_addr;
    uint8_t size;
    uint8_t bytes[15];
} ReplayPoke;

// What read() gives for a descriptor. The bytes of the nth are at n * REPLAY_INPUT_BYTES in their
// area.
typedef struct {
    int32_t fd;
    uint32_t size; // 0 if it is unused
} ReplayInput;

// Words in the sandbox. Each holds an address, and in its top byte how many bytes were stored
// there.
typedef struct {
    uint64_t runtime_addr, count, stride;
} ReplayAccessLog;

// How many different cache lines each half of an access log has, and how many both have.
typedef struct {
    uint32_t first, second, both;
} ReplayLines;

enum {
    RUN_DIGEST = 1,   // of memory and vector state at the end, without the access log's stores
    RUN_EVICT = 2,    // before the start, the lines that are in only one half of the access log
    RUN_CONTINUE = 4, // from where the last run ended, by way of a detour, with nothing rewound
    RUN_STEP = 8,     // `sample_count` counts its `steps`, and it ends if they overflow
    RUN_SURVEY = 16,  // sets `lines`
};

typedef struct {
    uint64_t from_addr, to_addr;
} ReplayDetour;

typedef struct {
    uint64_t code_addr;             // replaces the starting rip
    uint64_t guard_addr;            // a writable page that is closed during the run, or 0
    uint64_t warm_addr, warm_bytes; // brought into cache before the start
    uint32_t first_poke, poke_count;
    uint64_t limit_ns;  // of CPU time
    uint64_t sample_ns; // the mean time between samples, or 0 for none
    // 0, or the word that its code, which has no loop, jumps through at its end. It is then timed
    // in repeats, and runs once more with 0 in that word.
    uint64_t exit_addr;
    uint32_t flags;

    // The outcome. Every run ends in a signal: SIGALRM at its limit, SIGSYS at a system call
    // whose result cannot be made up.
    int32_t signal;
    uint64_t fault_addr;
    uint64_t elapsed_ns;
    uint64_t elapsed_ticks, linear_ticks; // of the time-stamp counter; the repeat is the fastest
    uint64_t probe_ticks;                 // for a fixed piece of work, just after the run
    uint64_t digest;
    uint64_t rewind_bytes; // that the next run must copy back
    ReplayLines lines;
    uint32_t first_sample, sample_count;
    StubRegisters registers;
    uint64_t peeked[REPLAY_PEEK_WORDS];
} ReplayRun;

// It takes the place of StubShared's log.
typedef struct {
    uint32_t order; // ReplayOrder
    uint32_t prot, huge_pages;
    uint64_t runtime_addr, size;

    StubRegisters start; // the vector state is StubShared's
    uint64_t peek_addr;  // of the words to read after each run, or 0
    ReplayAccessLog access_log;
    ReplayInput inputs[REPLAY_MAX_INPUTS];
    uint32_t span_count, run_count, detour_count;
    ReplayDetour detours[REPLAY_MAX_DETOURS];
    ReplaySpan spans[REPLAY_MAX_SPANS]; // by address
    ReplayRun runs[REPLAY_MAX_RUNS];
    ReplayPoke pokes[REPLAY_MAX_POKES];
    uint64_t samples[REPLAY_MAX_SAMPLES]; // values of rip
    union {
        uint8_t buffer[REPLAY_BUFFER_BYTES];
        StubRegisters steps[REPLAY_MAX_STEPS]; // before each instruction, until the next order
    };
} ReplayShared;

_Static_assert(sizeof(ReplayShared) <= sizeof(uint64_t) * STUB_LOG_WORDS, "overlap");
