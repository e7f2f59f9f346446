#include "count/harvest.h"

SiteId harvest_site(CountSpace *space, uint32_t step)
{
    const CountStep *code = count_code_step(count_space_code(space), step);
    StepNote *note = &g_array_index(space->cache->step_notes, StepNote, step);

    if (note->site == NO_ID)
        note->site = capture_site_with_code(space->capture, space->pid, code->runtime_addr,
                                            code->bytes, code->length);
    return note->site;
}

static RunPart part_of(const CountSpace *space, bool library)
{
    if (space->phase == PHASE_RUNNING)
        return library ? PART_LIBRARY : PART_PROGRAM;
    return space->phase == PHASE_EXITING ? PART_EXIT : PART_STARTUP;
}

static void add_to_step(CountSpace *space, uint32_t step, Count count)
{
    count.site = harvest_site(space, step);
    count.part = part_of(space, g_array_index(space->cache->step_notes, StepNote, step).library);
    profile_add_count(space->profile, count);
}

// For executions that go on to the fragment's next step.
static Count passing(CountSpace *space, uint32_t step, uint64_t executions)
{
    bool branches = count_code_step(count_space_code(space), step)->branches;

    return (Count){ .executions = executions, .taken = branches ? executions : 0 };
}

static void add_steps_before(CountSpace *space, uint32_t step, uint64_t executions)
{
    for (uint32_t i = step - count_code_step(count_space_code(space), step)->position; i < step;
         i++)
        add_to_step(space, i, passing(space, i, executions));
}

void harvest_exit(CountSpace *space, uint32_t index, uint64_t executions)
{
    const CountExit *exit = count_code_exit(count_space_code(space), index);

    add_steps_before(space, exit->last_step, executions);
    add_to_step(space, exit->last_step,
                (Count){ .executions = executions, .taken = exit->taken ? executions : 0 });
}

static uint64_t *harvested_of(CountSpace *space, uint32_t exit)
{
    if (exit >= space->harvested->len)
        g_array_set_size(space->harvested, count_space_code(space)->exits->len);
    return &g_array_index(space->harvested, uint64_t, exit);
}

// A thread that is about to make a system call may yet be turned back, so `harvested` can be ahead.
static uint64_t take_gain(CountSpace *space, uint32_t exit)
{
    uint64_t counter = count_memory_counter(space->memory, exit);
    uint64_t gain = counter ? counter - MIN(counter, *harvested_of(space, exit)) : 0;

    if (gain)
        *harvested_of(space, exit) = counter;
    return gain;
}

static bool has_gained(CountSpace *space, const CountFragment *fragment)
{
    for (uint32_t exit = fragment->first_exit; exit < fragment->first_exit + fragment->exit_count;
         exit++) {
        uint64_t counter = count_memory_counter(space->memory, exit);

        if (counter && counter > *harvested_of(space, exit))
            return true;
    }
    return false;
}

// Exits are in the order of their steps, and a step has run as often as the exits from it onwards.
static void add_gains(CountSpace *space, const CountFragment *fragment)
{
    const CountCode *code = count_space_code(space);
    uint32_t exit = fragment->first_exit + fragment->exit_count;
    StepSpan steps = count_fragment_steps(code, fragment);
    uint64_t executions = 0;

    for (uint32_t step = steps.last + 1; step-- > steps.first;) {
        uint64_t taken = passing(space, step, executions).taken;

        while (exit > fragment->first_exit && count_code_exit(code, exit - 1)->last_step == step) {
            uint64_t gain = take_gain(space, --exit);

            executions += gain;
            taken += count_code_exit(code, exit)->taken ? gain : 0;
        }
        if (executions)
            add_to_step(space, step, (Count){ .executions = executions, .taken = taken });
    }
}

// In a shared cache most fragments have not run since the last harvest, and their steps stay
// unread.
void harvest_fragment(CountSpace *space, const CountFragment *fragment)
{
    if (has_gained(space, fragment))
        add_gains(space, fragment);
}

void harvest_all(CountSpace *space)
{
    for (guint i = 0; i < space->cache->fragments->len; i++)
        harvest_fragment(space, count_cache_fragment(space->cache, i));
}

void harvest_native(CountSpace *space, uint64_t runtime_addr, uint64_t next_addr)
{
    const CodePage *page = code_pages_get(space->pages, runtime_addr);
    SiteId site = capture_site(space->capture, space->pid, runtime_addr);
    unsigned length = profile_site(space->profile, site)->length;

    profile_add_count(space->profile, (Count){ site, part_of(space, page && page->library), 1,
                                               length && next_addr != runtime_addr + length, 0 });
}

void harvest_fault(CountSpace *space, uint64_t code_addr, uint64_t data_addr)
{
    const CountMark *mark = count_code_find_mark(count_space_code(space), code_addr);

    if (mark && mark->kind == MARK_BEFORE &&
        !count_space_overlaps_ours(space, data_addr, data_addr + 1))
        add_to_step(space, mark->index, (Count){ .faults = 1 });
}

void harvest_leave_trap(const CountCode *code, const CountSlots *slots,
                        struct user_regs_struct *regs)
{
    if (regs->rip < code->trap.start || regs->rip > code->trap.end)
        return;
    if (regs->rip >= code->trap.saved) {
        regs->rax = slots->trap.rax;
        regs->rcx = slots->trap.rcx;
        regs->rdx = slots->trap.rdx;
        regs->rsi = slots->trap.rsi;
        regs->rdi = slots->trap.rdi;
        regs->r10 = slots->trap.r10;
        regs->r11 = slots->trap.r11;
        regs->orig_rax = UINT64_MAX; // the kernel must not take rax for a call's result
    }
    regs->rip = slots->origin;
}

static void restore_saved(const CountMark *mark, const CountSlots *slots,
                          struct user_regs_struct *regs)
{
    unsigned long long *const by_number[] = {
        &regs->rax, &regs->rcx, &regs->rdx, &regs->rbx, &regs->rsp, &regs->rbp,
        &regs->rsi, &regs->rdi, &regs->r8,  &regs->r9,  &regs->r10, &regs->r11,
        &regs->r12, &regs->r13, &regs->r14, &regs->r15,
    };

    if (mark->saved & SAVED_SCRATCH) // first, since it may be one of the others, borrowed already
        *by_number[mark->detail] = slots->scratch;
    if (mark->saved & SAVED_R11)
        regs->r11 = slots->r11;
    if (mark->saved & SAVED_RCX)
        regs->rcx = slots->rcx;
}

// Returns where the program goes on.
static uint64_t settle_step(CountSpace *space, uint32_t index, bool has_run)
{
    const CountStep *step = count_code_step(count_space_code(space), index);

    add_steps_before(space, index, 1);
    if (has_run)
        add_to_step(space, index, (Count){ .executions = 1 });
    return step->runtime_addr + (has_run ? step->length : 0);
}

static uint64_t settle(CountSpace *space, const CountMark *mark, uint64_t r11)
{
    if (mark->kind == MARK_BEFORE || mark->kind == MARK_AFTER)
        return settle_step(space, mark->index, mark->kind == MARK_AFTER);
    if (mark->kind == MARK_ARRIVING)
        return r11;

    const CountExit *exit = count_code_exit(count_space_code(space), mark->index);
    if (mark->kind == MARK_AT_SYSCALL) {
        ++*harvested_of(space, mark->index);
        return settle_step(space, exit->last_step, false);
    }
    if (mark->kind == MARK_LEAVING)
        harvest_exit(space, mark->index, 1);
    return exit->indirect ? r11 : exit->target;
}

void harvest_thread(CountSpace *space, const CountSlots *slots, struct user_regs_struct *regs)
{
    const CountMark *mark = count_code_find_mark(count_space_code(space), regs->rip);
    if (!mark)
        return;
    regs->rip = settle(space, mark, regs->r11);
    restore_saved(mark, slots, regs);
    if (mark->kind == MARK_RETURNED)
        regs->rcx = regs->rip;
}
