// The evidence about one run, whatever its source: a live process, a recording, a perf.data file
// or a listing. It holds no conclusions, so a later release can analyse an old recording better.
//
// Tables only grow and rows refer only to earlier rows, so a recording can be written as the run
// goes. Read the tables directly; add through the functions. Adding a row may move its table.
// The Profile owns all strings. They are valid UTF-8, but may hold control characters.
#pragma once

#include "arch/insn.h"
#include "profile/counts.h"
#include "profile/data_source.h"
#include "profile/experiment.h"
#include "profile/ids.h"
#include "profile/kernel.h"
#include "profile/machine.h"
#include "profile/operands.h"
#include "profile/repeat.h"
#include "profile/speeds.h"

#include <glib.h>

// Numbers of the enumerations in this file appear in recordings: add new ones at the end.

typedef enum {
    EVENT_TIME, // cpu-clock, cycles
    EVENT_CACHE_MISS,
    EVENT_TLB_MISS,
    EVENT_BRANCH_MISS,
    EVENT_PAGE_FAULT,
    EVENT_OTHER,
} EventKind;

typedef struct {
    const char *name; // NULL if a listing does not say
    EventKind kind;
    uint64_t samples;     // all of the input's, analysed or not
    bool samples_unknown; // a listing with percentages only
    bool weighs_latency;  // perf mem: each sample weighs its period times its latency
} Event;

typedef struct {
    int32_t pid, tid;
    const char *name; // the latest; NULL if unknown
} Thread;

typedef enum {
    OBJECT_FILE, // with the vDSO
    OBJECT_JIT,  // its addresses are runtime addresses
    OBJECT_KERNEL,
    OBJECT_LISTING,
    OBJECT_UNKNOWN, // no mapping holds its addresses
} ObjectKind;

typedef struct {
    const char *path;     // NULL if a listing does not say
    const char *build_id; // hex, or NULL
    const char *problem;  // why its code is unavailable ("not found"), else NULL
    ObjectKind kind;
    uint8_t bits; // 64 or 32
} Object;

typedef struct {
    ObjectId object;
    uint64_t elf_addr, size;
    const char *name; // demangled; NULL in a stripped binary
} Function;

typedef enum {
    SOURCE_READ,    // its hot lines are in the profile
    SOURCE_MISSING, // it could not be read
    SOURCE_CHANGED, // it is not the text that was compiled
} SourceState;

typedef struct {
    const char *path;   // NULL if a listing gives only line numbers
    const char *sha256; // hex, if SOURCE_READ
    SourceState state;
} SourceFile;

typedef struct {
    FileId file;
    uint32_t line;
    const char *text;
} SourceLine;

// A place in the source.
typedef struct {
    const char *function; // the innermost one, which may be inlined; NULL if unknown
    FileId file;          // or NO_ID
    uint32_t line;        // or 0
    FrameId inlined_at;   // the call that `function` was inlined into, or NO_ID
} Frame;

// False if either is NULL.
static inline bool frame_has_line_of(const Frame *one, const Frame *other)
{
    return one && other && one->file == other->file && one->line == other->line;
}

// What only a listing has. Its sites' bytes are assembled from the text, so their lengths and
// branch distances mean nothing: `next` and `target` give the control flow.
typedef struct {
    const char *text; // the instruction as printed
    uint32_t line;    // of the input, from 1
    bool has_address; // if not, the site's elf_addr only gives the order
    bool is_entry;    // it is known to be its function's first instruction
    SiteId next;      // NO_ID before a gap
    SiteId target;    // NO_ID if it is not in the listing
} ListingRow;

// One instruction.
typedef struct {
    uint64_t elf_addr;
    ObjectId object;
    FunctionId function; // or NO_ID
    FrameId frame;       // or NO_ID
    uint8_t length;      // 0 if the code is unavailable
    uint8_t bytes[INSN_MAX_BYTES];
} Site;

// A call stack, as a linked list from the innermost call outwards.
typedef struct {
    SiteId call;    // the call instruction
    StackId caller; // or NO_ID
} Stack;

typedef enum {
    SAMPLE_SKIDDED, // an interrupt reported the instruction that would run next
    SAMPLE_EXACT,   // the hardware named the instruction itself
    SAMPLE_SYSCALL, // in the kernel, for the system call at the site
    SAMPLE_FAULT,   // in the kernel, for a fault of the instruction at the site
    SAMPLE_KERNEL,  // in the kernel for another reason, which is not the site's doing
} SampleKind;

typedef struct {
    EventId event;
    ThreadId thread; // or NO_ID
    SiteId site;
    StackId stack; // the calls that led to the site, or NO_ID
    SampleKind kind;
} Sample;

// All the samples that are alike.
typedef struct {
    Sample sample;
    uint64_t count;
    double weight; // the sum of their periods (ns for cpu-clock), or a listing's figure
} Tally;

// A taken branch, from branch stacks.
typedef struct {
    SiteId from, to;
    uint64_t count, mispredicted;
} Branch;

typedef enum {
    WINDOW_FULL,    // it reached its length
    WINDOW_SYSCALL, // its last step is a system call, which did not run
    WINDOW_BUDGET,  // it ran out of time or memory
    WINDOW_FAULT,
    WINDOW_UNTRANSLATABLE,
    WINDOW_SPIN, // it waited for another thread, which the sandbox cannot see
} WindowEnd;

typedef struct {
    ThreadId thread;
    SpaceId space;
    StackId stack;     // the calls that led to its first step, or NO_ID
    uint64_t time_ns;  // since the program started
    uint64_t span_ns;  // the thread's CPU time since its previous window: what it stands for
    uint64_t pause_ns; // how long the thread was stopped
    uint32_t step_count;
    WindowEnd end;
    int32_t syscall; // its number for WINDOW_SYSCALL, else -1
    GBytes *trace;   // for trace_unpack(); NULL if the window was discarded
} Window;

typedef enum {
    REGION_ANONYMOUS,
    REGION_HEAP,
    REGION_STACK,
    REGION_FILE,     // named by its path
    REGION_VARIABLE, // a global, named by its symbol
} RegionKind;

// Memory that a window touched. Regions may overlap; a variable says most, then a stack.
typedef struct {
    SpaceId space;
    uint64_t start, end; // runtime addresses
    RegionKind kind;
    const char *name; // or NULL
    bool huge_pages;
} Region;

typedef enum { ORIGIN_RECORDING, ORIGIN_PERF_DATA, ORIGIN_LISTING } Origin;

// Facts about the whole run. Strings are NULL and times 0 where unknown.
typedef struct {
    Origin origin;
    const char *command; // quoted as for a shell
    const char *program; // a short name for headings
    const char *sampler; // "perf" or "ptrace"
    const char *cpu_name;
    const char *recording;    // the file that this process has written it to; not stored
    uint64_t wall_ns, cpu_ns; // of the part that was recorded
    uint64_t lost_samples;
    bool finished;   // the recording was closed in good order
    int wait_status; // as waitpid() gives it; -1 if unknown
} Run;

typedef struct {
    Run run;
    Machine machine;
    bool calibrated; // `machine` was measured
    Counting counting;

    GArray *events;           // Event
    GArray *threads;          // Thread
    GArray *repeats;          // Repeat
    GArray *objects;          // Object
    GArray *functions;        // Function
    GArray *files;            // SourceFile
    GArray *source_lines;     // SourceLine
    GArray *frames;           // Frame
    GArray *sites;            // Site
    GArray *listing;          // ListingRow, one for each site of a listing; otherwise empty
    GArray *stacks;           // Stack
    GPtrArray *tallies;       // Tally *
    GPtrArray *branches;      // Branch *
    GHashTable *data_sources; // SiteId to DataSources, from perf mem
    GArray *windows;          // Window
    GArray *regions;          // Region
    TypeTable types;          // those that hot code accesses
    GArray *operands;         // SiteOperand
    GArray *allocations;      // Allocation
    GArray *paces;            // Pace
    GArray *timings;          // InsnTiming
    GArray *kernel_samples;   // KernelSamples
    GArray *thread_io;        // ThreadIo
    GArray *counts;           // Count
    GArray *observations;     // Observation
    GArray *experiments;      // Experiment
    GPtrArray *warnings;      // const char *: whole sentences for the user

    struct ProfileIndex *index;
} Profile;

Profile *profile_new(Origin origin);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

// The Profile's own copy of `text`, repaired to valid UTF-8; equal texts share one. NULL stays so.
const char *profile_intern(Profile *profile, const char *text);
// Adds a warning, unless it is there already.
void profile_warn(Profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

// These intern the strings of the row that they are given.
EventId profile_add_event(Profile *profile, const char *name, EventKind kind);
ThreadId profile_add_thread(Profile *profile, Thread thread);
ObjectId profile_add_object(Profile *profile, Object object);
FunctionId profile_add_function(Profile *profile, Function function);
FileId profile_add_file(Profile *profile, SourceFile file);
// Where sites share an address, as rewritten JIT code does, lookups find the latest.
SiteId profile_add_site(Profile *profile, Site site);
void profile_add_operand(Profile *profile, SiteOperand operand);
void profile_add_kernel_samples(Profile *profile, KernelSamples samples);
void profile_add_experiment(Profile *profile, Experiment experiment);
// Takes over the reference to the trace.
void profile_add_window(Profile *profile, Window window);

// These also return or keep an equal row that is there already.
FrameId profile_add_frame(Profile *profile, Frame frame);
StackId profile_add_stack(Profile *profile, Stack stack);
void profile_add_source_line(Profile *profile, SourceLine line);
void profile_add_region(Profile *profile, Region region);

// Adds to the sample's tally and to its event's total.
void profile_add_samples(Profile *profile, Sample sample, uint64_t count, double weight);
void profile_add_branch(Profile *profile, SiteId from, SiteId to, bool mispredicted);
// Adds to the row of the same site and part.
void profile_add_count(Profile *profile, Count count);
void profile_add_observation(Profile *profile, Observation observation);

// These give NO_ID or NULL for what the Profile lacks.
SiteId profile_find_site(const Profile *profile, ObjectId object, uint64_t elf_addr);
SiteId profile_site_after(const Profile *profile, SiteId site);
SiteId profile_site_before(const Profile *profile, SiteId site);
SiteId profile_branch_target(const Profile *profile, SiteId site, const Insn *insn);
const char *profile_source_text(const Profile *profile, FileId file, uint32_t line);
const Region *profile_find_region(const Profile *profile, SpaceId space, uint64_t runtime_addr);
const ListingRow *profile_listing_row(const Profile *profile, SiteId site);
// The name of the function that holds the site, with inlining ignored.
const char *profile_function_name(const Profile *profile, SiteId site);
// The site's innermost frame, if it has a file and a line.
const Frame *profile_source_frame(const Profile *profile, SiteId site);

// How many runs of the program are pooled: 1 without --repeat.
unsigned profile_run_count(const Profile *profile);
// Which of them, from 0, the thread belongs to. NO_ID for NO_ID, or in a run that never ended.
uint32_t profile_run_of_thread(const Profile *profile, ThreadId thread);

// Returns false if the site's code is unavailable.
bool profile_decode(const Profile *profile, SiteId site, Insn *insn);
// A listing's own text, else the disassembly; empty if the code is unavailable.
InsnText profile_site_text(const Profile *profile, SiteId site, InsnSyntax syntax);

static inline Event *profile_event(const Profile *profile, EventId id)
{
    return &g_array_index(profile->events, Event, id);
}

static inline Thread *profile_thread(const Profile *profile, ThreadId id)
{
    return &g_array_index(profile->threads, Thread, id);
}

static inline Object *profile_object(const Profile *profile, ObjectId id)
{
    return &g_array_index(profile->objects, Object, id);
}

static inline Function *profile_function(const Profile *profile, FunctionId id)
{
    return &g_array_index(profile->functions, Function, id);
}

static inline SourceFile *profile_file(const Profile *profile, FileId id)
{
    return &g_array_index(profile->files, SourceFile, id);
}

static inline Frame *profile_frame(const Profile *profile, FrameId id)
{
    return &g_array_index(profile->frames, Frame, id);
}

static inline Site *profile_site(const Profile *profile, SiteId id)
{
    return &g_array_index(profile->sites, Site, id);
}

static inline Stack *profile_stack(const Profile *profile, StackId id)
{
    return &g_array_index(profile->stacks, Stack, id);
}

static inline Window *profile_window(const Profile *profile, size_t id)
{
    return &g_array_index(profile->windows, Window, id);
}
