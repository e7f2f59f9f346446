#include "analysis/patterns/advice.h"

// A column that a row leaves out falls back to MANAGED, for a language that has no control over
// instructions or memory, and then to LANGUAGE_C.
enum { MANAGED = LANGUAGE_COUNT, COLUMN_COUNT };

typedef const char *const AdviceRow[COLUMN_COUNT];

static AdviceRow pattern_advice[PATTERN_COUNT] = {
    [PATTERN_SPARSE_STRUCT] = {
        [LANGUAGE_C] = "Keep the fields that this loop uses together, in an array of their own.",
        [LANGUAGE_JAVA] = "Keep the fields that this loop uses in arrays of primitives, instead of in objects.",
        [LANGUAGE_JAVASCRIPT] = "Keep the fields that this loop uses in typed arrays, instead of in objects.",
    },
    [PATTERN_POINTER_CHASE] = {
        [LANGUAGE_C] = "Keep the items in an array, in the order that they are visited, or follow several chains at once.",
    },
    [PATTERN_SET_CONFLICT] = {
        [LANGUAGE_C] = "Pad each row or array by 64 bytes, so that their distance is not a multiple of a large power of two.",
    },
    [PATTERN_FALSE_SHARING] = {
        [LANGUAGE_C] = "Give each thread's data its own cache line, with alignas(64) or padding.",
        [LANGUAGE_RUST] = "Give each thread's data its own cache line, with #[repr(align(64))].",
        [LANGUAGE_GO] = "Give each goroutine's data its own cache line, with a `_ [64]byte` field between them.",
        [LANGUAGE_JAVA] = "Put 64 bytes of padding between the threads' fields, or count with a LongAdder.",
        [MANAGED] = "Keep each thread's data at least 64 bytes from the next one's.",
    },
    [PATTERN_LOCK_CONTENTION] = {
        [LANGUAGE_C] = "Take the lock less often: let each thread work on its own data and merge the results in batches, or split the data among several locks.",
    },
    [PATTERN_SPIN_WAIT] = {
        [LANGUAGE_C] = "If CPU time matters, sleep on a condition variable instead (in OpenMP, set OMP_WAIT_POLICY=passive). To finish sooner, speed up the work that this thread waits for.",
        [LANGUAGE_RUST] = "If CPU time matters, sleep on a Condvar or a channel instead. To finish sooner, speed up the work that this thread waits for.",
        [MANAGED] = "If CPU time matters, block instead of polling. To finish sooner, speed up the work that this thread waits for.",
    },
    [PATTERN_FALSE_DEPENDENCY] = {
        [LANGUAGE_C] = "Clear the destination first (xor it with itself), or use an instruction that writes all of it. Current compilers do so unless they optimise for size.",
        [MANAGED] = "Only the compiler can avoid this, so try a newer one.",
    },
    [PATTERN_ALIAS_RELOAD] = {
        [LANGUAGE_C] = "Copy those values to local variables before the loop, or declare the pointer that it stores through `restrict`.",
        [LANGUAGE_CPP] = "Copy those values, such as a container's data() and size(), to local variables before the loop.",
        [LANGUAGE_RUST] = "Take a slice before the loop, and iterate over that.",
        [MANAGED] = "Copy those values to local variables before the loop.",
    },
    [PATTERN_REPEATED_COUNTER] = {
        [LANGUAGE_C] = "Update four copies of the table in turn and add them up afterwards, or count each run of equal values in a local variable.",
    },
    [PATTERN_LIBRARY_CALL] = {
        [LANGUAGE_C] = "Let the compiler inline the function: define it in a header, use -flto, or write the few operations yourself. For a shared library, -fno-plt at least removes the stub.",
        [LANGUAGE_RUST] = "Let the compiler inline the function, with #[inline] or lto = true.",
        [LANGUAGE_GO] = "Make the function simple enough to inline (-gcflags=-m=2 says why it is not), or give each call more work.",
        [MANAGED] = "Give each call more work.",
    },
    [PATTERN_TLS_LOOKUP] = {
        [LANGUAGE_C] = "Build the library with -ftls-model=initial-exec, or with -mtls-dialect=gnu2 if it is loaded by dlopen(). Or take the variable's address once and pass it on.",
        [LANGUAGE_RUST] = "Access the thread-local variable once and pass a reference on, or link the library statically.",
        [MANAGED] = "Call the native library less often.",
    },
    [PATTERN_ALLOCATION] = {
        [LANGUAGE_C] = "Reuse the memory, or allocate many objects at once from a pool or an arena.",
        [LANGUAGE_CPP] = "Avoid the copy or the temporary (take a reference, or move), or reserve() and reuse the memory.",
        [LANGUAGE_RUST] = "Borrow instead of cloning or collecting, or use with_capacity() and reuse the buffer.",
        [LANGUAGE_GO] = "Reuse the memory (make() with a capacity, or a sync.Pool), or keep the value from escaping to the heap (-gcflags=-m says why it does).",
        [MANAGED] = "Create fewer objects here, or reuse them.",
    },
    [PATTERN_SMALL_IO] = {
        [LANGUAGE_C] = "Move more with each call: buffer the data and flush less often, or use readv() and writev().",
        [LANGUAGE_CPP] = "Move more with each call: buffer the data and flush less often (std::endl flushes, '\\n' does not).",
        [LANGUAGE_RUST] = "Move more with each call: use a BufReader or a BufWriter, and flush less often.",
        [LANGUAGE_GO] = "Move more with each call: use a bufio.Reader or a bufio.Writer, and flush less often.",
        [MANAGED] = "Move more with each call: use a buffered stream, and flush less often.",
    },
    [PATTERN_CLOCK_READ] = {
        [LANGUAGE_C] = "Read the clock once for many items, or use CLOCK_MONOTONIC_COARSE if a few milliseconds are precise enough.",
        [MANAGED] = "Read the clock once for many items.",
    },
    [PATTERN_VM_EXIT] = {
        [LANGUAGE_C] = "Run it once and keep the result. To keep instructions in order, use lfence instead of cpuid.",
        [MANAGED] = "Run it once and keep the result.",
    },
    [PATTERN_STORE_BYPASS_OFF] = {
        [LANGUAGE_C] = "Load several items before storing any. If the process runs no untrusted code, you can also turn the mitigation off: see Speculation_Store_Bypass in /proc/PID/status, and spec_store_bypass_disable in the kernel's parameters.",
    },
};

// Only for the causes whose general advice needs C's control over instructions or memory.
static AdviceRow cause_advice[CAUSE_COUNT] = {
    [CAUSE_CACHE_MISS] = {
        [MANAGED] = "Shrink the data, keep it in flat arrays instead of behind references, or visit it in order.",
    },
    [CAUSE_TLB_MISS] = {
        [LANGUAGE_JAVA] = "Pack the data into fewer, flatter arrays, or run with -XX:+UseTransparentHugePages.",
        [MANAGED] = "Pack the data into fewer, flatter arrays, or visit it in order.",
    },
    [CAUSE_THROUGHPUT] = { [MANAGED] = "Run it less often: move it out of the loop, or keep its result." },
    [CAUSE_STORE_FORWARD] = {
        [MANAGED] = "Keep the value in a local variable during the loop, and read it at the width at which it was written.",
    },
    [CAUSE_DENORMAL] = { [MANAGED] = "Round tiny values to zero yourself, or rescale the data." },
    [CAUSE_MICROCODE] = { [MANAGED] = "Do this operation less often, or on less data." },
    [CAUSE_PAGE_FAULT] = {
        [LANGUAGE_JAVA] = "Set -Xms as high as -Xmx, with -XX:+AlwaysPreTouch or -XX:+UseTransparentHugePages.",
        [MANAGED] = "Allocate less, or reuse large buffers, so that the heap does not grow.",
    },
    [CAUSE_FRONTEND] = {
        [LANGUAGE_GO] = "Keep the hot path small, or build with profile-guided optimisation (-pgo).",
        [MANAGED] = "Keep the hot path small: handle items of one kind together.",
    },
};

static const char *choose(AdviceRow row, Language language)
{
    return row[language] ?: (language >= LANGUAGE_GO ? row[MANAGED] : NULL) ?: row[LANGUAGE_C];
}

const char *advice_for_pattern(Pattern pattern, Language language)
{
    return choose(pattern_advice[pattern], language);
}

const char *advice_for_cause(Cause cause, Language language, const char *general)
{
    return choose(cause_advice[cause], language) ?: general;
}

const char *advice_for_runtime(Language language)
{
    return language == LANGUAGE_GO
               ? "This is inside Go's runtime, so change the code that calls it. If it is the "
                 "garbage collector, allocate less or raise GOGC."
               : "This is inside the virtual machine, so change the code that calls it. If it is "
                 "the garbage collector, allocate less or allow a larger heap.";
}
