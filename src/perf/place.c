#include "perf/place.h"

#include "arch/insn.h"
#include "arch/x86/decode/registers.h"

#define MAX_CALLS 256 // of one stack; the outermost are dropped

// The x86 registers in the order of sample_regs_user's bits.
enum { FLAGS = DWARF_REGISTER_COUNT, SEGMENT };
static const uint8_t register_order[] = {
    DWARF_RAX, DWARF_RBX, DWARF_RCX, DWARF_RDX, DWARF_RSI, DWARF_RDI, DWARF_RBP, DWARF_RSP,
    DWARF_RIP, FLAGS,     SEGMENT,   SEGMENT,   SEGMENT,   SEGMENT,   SEGMENT,   SEGMENT,
    DWARF_R8,  DWARF_R9,  DWARF_R10, DWARF_R11, DWARF_R12, DWARF_R13, DWARF_R14, DWARF_R15,
};

// What a sample knows of the thread's user code. Unknown registers are 0.
typedef struct {
    Registers registers;
    uint64_t flags;
    Cursor stack_copy;
} UserState;

static UserState user_state_of(const PerfPlacer *placer, const struct perf_event_attr *attr,
                               const PerfSample *sample)
{
    UserState state = { .stack_copy = sample->stack_copy };
    Cursor values = placer->foreign ? (Cursor){ 0 } : sample->registers;

    for (size_t bit = 0; bit < G_N_ELEMENTS(register_order) && cursor_left(&values); bit++) {
        if (!(attr->sample_regs_user >> bit & 1))
            continue;

        uint64_t value = cursor_u64(&values);
        if (register_order[bit] == FLAGS)
            state.flags = value;
        else if (register_order[bit] != SEGMENT)
            state.registers.value[register_order[bit]] = value;
    }
    return state;
}

// The addresses that follow a marker in a call chain: where the thread was, then its returns.
static Cursor chain_part(Cursor chain, uint64_t marker)
{
    while (cursor_left(&chain) && cursor_u64(&chain) != marker)
        continue;

    Cursor rest = chain;
    size_t count = 0;
    while (cursor_left(&rest) && cursor_u64(&rest) < PERF_CONTEXT_MAX)
        count++;
    return cursor_slice(&chain, count * sizeof(uint64_t));
}

typedef struct {
    uint64_t return_addrs[MAX_CALLS];
    size_t count;
} Calls;

static void append_calls(Calls *calls, Cursor part)
{
    while (cursor_left(&part) && calls->count < MAX_CALLS)
        calls->return_addrs[calls->count++] = cursor_u64(&part);
}

static StackId stack_from_chain(const PerfPlacer *placer, const PerfSample *sample, bool in_kernel)
{
    Cursor first = chain_part(sample->chain, in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
    Calls calls;

    calls.count = 0;
    cursor_u64(&first);
    append_calls(&calls, first);
    if (in_kernel)
        append_calls(&calls, chain_part(sample->chain, PERF_CONTEXT_USER));
    return capture_stack(placer->capture, sample->task.pid, calls.return_addrs, calls.count);
}

// With `--call-graph lbr`, the branch stack holds the calls that have not yet returned.
static StackId stack_from_branches(const PerfPlacer *placer, const PerfSample *sample)
{
    uint64_t call_addrs[MAX_CALLS];
    size_t count = 0;
    Cursor branches = sample->branches;
    StackId stack = NO_ID;

    for (PerfBranch call; count < MAX_CALLS && perf_branch_next(&branches, &call);)
        call_addrs[count++] = call.from;
    while (count--) {
        SiteId call = capture_site(placer->capture, sample->task.pid, call_addrs[count]);

        capture_add_source(placer->capture, call);
        stack = profile_add_stack(placer->profile, (Stack){ .call = call, .caller = stack });
    }
    return stack;
}

static bool read_stack_copy(void *context, uint64_t runtime_addr, uint64_t *value)
{
    const UserState *user = context;
    Cursor copy = user->stack_copy;

    cursor_take(&copy, runtime_addr - user->registers.value[DWARF_RSP]);
    *value = cursor_u64(&copy);
    return !copy.overrun;
}

static StackId user_stack(const PerfPlacer *placer, const struct perf_event_attr *attr,
                          const PerfSample *sample)
{
    if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return stack_from_branches(placer, sample);
    if (cursor_left(&sample->stack_copy)) {
        UserState user = user_state_of(placer, attr, sample);

        if (user.registers.value[DWARF_RIP])
            return capture_unwind(placer->capture, sample->task.pid, &user.registers,
                                  (MemoryReader){ read_stack_copy, &user });
    }
    return cursor_left(&sample->chain) ? stack_from_chain(placer, sample, false) : NO_ID;
}

// Where the thread's user code was when it entered the kernel; 0 if the sample does not say.
static uint64_t user_rip_of(const UserState *user, const PerfSample *sample)
{
    Cursor chain = chain_part(sample->chain, PERF_CONTEXT_USER);

    return user->registers.value[DWARF_RIP] ? user->registers.value[DWARF_RIP] : cursor_u64(&chain);
}

// A fault sets RF in the flags that it saves; without the flags, it looks like an interrupt.
// `syscall` leaves its return address in rcx, but not with FRED, where only the code tells.
static SampleKind kernel_entry_kind(Capture *capture, int32_t pid, const UserState *user,
                                    uint64_t rip)
{
    uint64_t rcx = user->registers.value[DWARF_RCX];

    if (user->flags & RESUME_FLAG)
        return SAMPLE_FAULT;
    if (rcx == rip || capture_syscall_before(capture, pid, rip) != NO_ID)
        return SAMPLE_SYSCALL;
    return SAMPLE_KERNEL;
}

static bool is_page_fault_event(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

// The attribute's precise_ip is only a request; each sample says whether it was met.
static SampleKind kind_in_place(const struct perf_event_attr *attr, const PerfSample *sample)
{
    if (is_page_fault_event(attr))
        return SAMPLE_FAULT;
    return sample->misc & PERF_RECORD_MISC_EXACT_IP ? SAMPLE_EXACT : SAMPLE_SKIDDED;
}

static Sample place_in_user_code(const PerfPlacer *placer, const struct perf_event_attr *attr,
                                 const PerfSample *sample, uint64_t runtime_addr, SampleKind kind)
{
    SiteId site = capture_site(placer->capture, sample->task.pid, runtime_addr);

    return (Sample){ .site = site, .stack = user_stack(placer, attr, sample), .kind = kind };
}

static Sample place_kernel_sample(const PerfPlacer *placer, const struct perf_event_attr *attr,
                                  const PerfSample *sample)
{
    UserState user = user_state_of(placer, attr, sample);
    uint64_t rip = user_rip_of(&user, sample);

    if (!placer->keeps_kernel_samples &&
        capture_is_mapped(placer->capture, sample->task.pid, rip)) {
        SampleKind kind = kernel_entry_kind(placer->capture, sample->task.pid, &user, rip);

        return place_in_user_code(placer, attr, sample,
                                  kind == SAMPLE_SYSCALL ? rip - SYSCALL_BYTES : rip, kind);
    }

    SiteId site = capture_site(placer->capture, CAPTURE_KERNEL_PID, sample->ip);
    return (Sample){ .site = site,
                     .stack = stack_from_chain(placer, sample, true),
                     .kind = kind_in_place(attr, sample) };
}

Sample perf_place_sample(const PerfPlacer *placer, const struct perf_event_attr *attr,
                         const PerfSample *sample)
{
    switch (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return place_kernel_sample(placer, attr, sample);
    case PERF_RECORD_MISC_USER:
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
        return place_in_user_code(placer, attr, sample, sample->ip, kind_in_place(attr, sample));
    default:
        // The addresses of a guest or a hypervisor mean nothing in this host's mappings.
        return (Sample){ .site = capture_site(placer->capture, sample->task.pid, 0),
                         .stack = NO_ID };
    }
}

void perf_place_branches(const PerfPlacer *placer, const struct perf_event_attr *attr,
                         const PerfSample *sample)
{
    Cursor branches = sample->branches;

    // A stack filtered to some kinds of branch would make the others look never taken.
    if (!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_ANY))
        return;
    for (PerfBranch branch; perf_branch_next(&branches, &branch);) {
        if (!branch.from || !branch.to)
            continue;

        SiteId from = capture_site(placer->capture, sample->task.pid, branch.from);
        SiteId to = capture_site(placer->capture, sample->task.pid, branch.to);
        profile_add_branch(placer->profile, from, to, branch.mispredicted);
    }
}

void perf_place_registers(const PerfPlacer *placer, const struct perf_event_attr *attr,
                          const PerfSample *sample, Sample placed)
{
    UserState user = user_state_of(placer, attr, sample);

    capture_add_registers(placer->capture, placed, &user.registers, sample->time_ns);
}
