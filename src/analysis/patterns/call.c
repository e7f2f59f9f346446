// The patterns that lie in a call, or in what a library does for its caller.
#include "analysis/patterns/inquiry.h"
#include "analysis/state/syscall.h"

// From the call to the return. With more, the two jumps are no longer most of the cost.
enum { SMALL_CALL_STEPS = 16 };
// An eighth of stdio's usual buffer. Copying so much takes less time than entering the kernel does.
enum { SMALL_IO_BYTES = 512 };

#define NEARLY_ALL 0.8

// The call that the culprit is, or that usually leads to it; NO_ID if there is none.
static SiteId call_of(const Inquiry *inquiry)
{
    const GArray *before = inquiry->facts->predecessors;
    SiteId site = inquiry->site, next = vote_site(&inquiry->facts->next);

    if (inquiry_is_stub(inquiry->insn) && before->len)
        site = g_array_index(before, Neighbour, 0).site;
    else if (inquiry->insn->flow == FLOW_RETURN && next != NO_ID)
        site = profile_site_before(inquiry->profile, next);
    if (site == NO_ID)
        return NO_ID;
    const Insn *insn = inquiry_insn(inquiry, site);
    // A call through a pointer that the program chose cannot simply be inlined.
    return insn->flow == FLOW_CALL && (!insn->indirect || insn_is_pc_relative(insn)) ? site : NO_ID;
}

bool detect_small_call(Inquiry *inquiry)
{
    SiteId site = inquiry->facts ? call_of(inquiry) : NO_ID;
    double overhead = 0, work = 0;
    unsigned working = 0;

    for (int i = 0;
         i < SMALL_CALL_STEPS && site != NO_ID && inquiry->analysis->facts->by_site[site]; i++) {
        const Insn *insn = inquiry_insn(inquiry, site);
        const SiteFacts *facts = inquiry->analysis->facts->by_site[site];
        bool is_overhead = inquiry_is_call_overhead(insn);

        *(is_overhead ? &overhead : &work) += inquiry_share(inquiry, site);
        working += !is_overhead;
        if (insn->op == OP_SYSCALL || (i && insn->flow == FLOW_CALL))
            return false;
        // A return that is usually mispredicted goes elsewhere, as a retpoline's does.
        if (insn->flow == FLOW_RETURN)
            return overhead > work && 2 * facts->mispredicts < facts->executions &&
                   inquiry_conclude(
                       inquiry,
                       "The function runs only %u instruction%s of its own, so getting "
                       "there and back costs more than its work.",
                       working, working == 1 ? "" : "s");
        site = vote_site(&facts->next);
    }
    return false;
}

// The call of the C library's wrapper that nearly all of the finding comes from, or NO_ID. Any
// other function, such as fwrite(), has other arguments than the system call.
static SiteId call_of_wrapper(const Inquiry *inquiry)
{
    const GArray *callers = inquiry->finding->callers;
    SiteShare call = callers->len ? g_array_index(callers, SiteShare, 0) : (SiteShare){ NO_ID, 0 };
    SiteId callee =
        call.share > NEARLY_ALL
            ? profile_branch_target(inquiry->profile, call.site, inquiry_insn(inquiry, call.site))
            : NO_ID;
    const char *name = callee == NO_ID ? NULL : profile_function_name(inquiry->profile, callee);

    return name && g_regex_match_simple(
                       "^_*(libc_)?(p?read|p?write|send|recv)(64|to|from|_chk)?(@.*)?$", name,
                       G_REGEX_RAW, 0)
               ? call.site
               : NO_ID;
}

// All these calls take their size as the third argument.
bool detect_small_io(Inquiry *inquiry)
{
    static const char *const calls[] = { "read",   "write",    "pread64", "pwrite64",
                                         "sendto", "recvfrom", NULL };
    g_autofree char *name = syscall_name(inquiry->analysis, inquiry->site);
    const KernelWork *work = inquiry->finding->kernel;

    if (!name || !g_strv_contains(calls, name))
        return false;
    int64_t bytes =
        syscall_constant_before(inquiry->analysis, inquiry->site, INSN_REG_THIRD_ARGUMENT);
    SiteId call = bytes < 0 ? call_of_wrapper(inquiry) : NO_ID;
    if (call != NO_ID)
        bytes = syscall_constant_before(inquiry->analysis, call, INSN_REG_THIRD_ARGUMENT);
    if (bytes > 0 && bytes < SMALL_IO_BYTES)
        return inquiry_conclude(
            inquiry,
            "Each %s() moves at most %d byte%s, so nearly all of its time is the "
            "fixed cost of a system call.",
            name, (int)bytes, bytes == 1 ? "" : "s");
    return work && work->bytes_per_call >= 1 && work->bytes_per_call < SMALL_IO_BYTES &&
           inquiry_conclude(inquiry, "The calls move so few bytes that nearly all of their time is "
                                     "the fixed cost of a system call.");
}

// A coarse clock only loads a value, so the function's name is not enough.
bool detect_clock_read(Inquiry *inquiry)
{
    if (inquiry->insn->meaning == MEANS_READ_CLOCK)
        return inquiry_conclude(inquiry, "The code reads a precise clock very often, and each read "
                                         "waits for the CPU's time-stamp counter.");
    return inquiry->purpose == PATTERN_CLOCK_READ && inquiry->finding->cause == CAUSE_SYSCALL &&
           inquiry_conclude(
               inquiry, "The code reads a clock very often, and this clock needs a system call.");
}

// A lock that is free costs one locked instruction, and nothing else.
bool detect_lock_contention(Inquiry *inquiry)
{
    Cause cause = inquiry->finding->cause;
    const char *sign = cause == CAUSE_SYSCALL ? "they sleep in the kernel and wake each other"
                       : cause == CAUSE_CONTENTION
                           ? "its cache line keeps moving between their cores"
                       : inquiry->insn->meaning == MEANS_SPIN_HINT ? "they spin until it is free"
                                                                   : NULL;

    return inquiry->purpose == PATTERN_LOCK_CONTENTION && sign &&
           inquiry_conclude(inquiry, "Threads compete for one lock: %s.", sign);
}

bool detect_vm_exit(Inquiry *inquiry)
{
    return inquiry->insn->meaning == MEANS_VM_EXIT &&
           inquiry->profile->machine.virtual_machine > 0 &&
           inquiry_conclude(inquiry,
                            "The program ran in a virtual machine, where `%s` traps to the "
                            "hypervisor. That takes a microsecond or more, far beyond the "
                            "instruction's own cost.",
                            inquiry->insn->mnemonic);
}

bool detect_allocation(Inquiry *inquiry)
{
    return inquiry->purpose == PATTERN_ALLOCATION &&
           inquiry_conclude(
               inquiry,
               "This is the cost of allocating memory, copying objects into it, or freeing it.");
}

bool detect_tls_lookup(Inquiry *inquiry)
{
    return inquiry->purpose == PATTERN_TLS_LOOKUP &&
           inquiry_conclude(inquiry,
                            "Code in a shared library has to ask the dynamic linker for the "
                            "address of a thread-local variable each time that it uses one.");
}
