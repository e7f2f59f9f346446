// Builds call stacks, from return addresses or by unwinding.
#include "capture/state.h"
#include "capture/sweep.h"

// A deeper stack keeps its innermost calls.
enum { MAX_CALLS = 256 };

static bool is_call(const Insn *insn)
{
    return insn->flow == FLOW_CALL;
}

SiteId capture_call_before(Capture *capture, int32_t pid, uint64_t return_addr)
{
    CodePlace last_byte = capture_place(capture, pid, return_addr - 1);
    gpointer key = GSIZE_TO_POINTER(last_byte.elf_addr);

    if (!last_byte.module)
        return capture_site(capture, pid, return_addr);
    SiteId call = GPOINTER_TO_UINT(g_hash_table_lookup(last_byte.module->calls, key)) - 1;
    if (call != NO_ID)
        return call;
    call = sweep_before(last_byte.module, last_byte.elf_addr + 1, is_call);
    if (call == NO_ID)
        call = module_site(last_byte.module, last_byte.elf_addr + 1);
    capture_add_source(capture, call);
    if (!last_byte.module->jit)
        g_hash_table_insert(last_byte.module->calls, key, GUINT_TO_POINTER(call + 1));
    return call;
}

static StackId stack_of(Capture *capture, const SiteId *calls, size_t count)
{
    StackId stack = NO_ID;

    while (count--)
        stack = profile_add_stack(capture->catalog.profile, (Stack){ calls[count], stack });
    return stack;
}

// Code without frame pointers leads the kernel's walk into data, so it ends at the first address
// that is not code.
StackId capture_stack(Capture *capture, int32_t pid, const uint64_t *return_addrs, size_t count)
{
    SiteId calls[MAX_CALLS];
    size_t used = 0;

    for (; used < MIN(count, MAX_CALLS); used++) {
        if (!capture_known_place(capture, pid, return_addrs[used] - 1).module)
            break;
        calls[used] = capture_call_before(capture, pid, return_addrs[used]);
    }
    return stack_of(capture, calls, used);
}

static UnwindStep follow_frame_pointer(Registers *registers, MemoryReader memory)
{
    uint64_t *value = registers->value, frame = value[DWARF_RBP];

    if (frame < value[DWARF_RSP] || frame % 8 ||
        !memory.read(memory.context, frame + 8, &value[DWARF_RIP]) ||
        !memory.read(memory.context, frame, &value[DWARF_RBP]))
        return UNWIND_END;
    value[DWARF_RSP] = frame + 16;
    return UNWIND_CALLER;
}

static UnwindStep step_out(CodePlace place, Registers *registers, MemoryReader memory)
{
    Module *module = place.module;
    Binary *binary = module->has_debug ? module->binary : module_binary(module);
    uint64_t stack_addr = registers->value[DWARF_RSP];
    UnwindStep step = UNWIND_UNKNOWN;

    if (module->description.bits != 64 || (binary && !binary_is_x86(binary)))
        return UNWIND_END;
    if (binary)
        step = cfi_step(binary_cfi(binary), place.elf_addr, registers, memory);
    if (step == UNWIND_UNKNOWN)
        step = follow_frame_pointer(registers, memory);
    // Only a signal handler, on a stack of its own, can have its caller below it.
    return step == UNWIND_CALLER && registers->value[DWARF_RSP] < stack_addr ? UNWIND_END : step;
}

StackId capture_unwind(Capture *capture, int32_t pid, const Registers *registers,
                       MemoryReader memory)
{
    Registers frame = *registers;
    CodePlace place = capture_place(capture, pid, frame.value[DWARF_RIP]);
    SiteId calls[MAX_CALLS];
    size_t count = 0;

    for (UnwindStep step; place.module && count < MAX_CALLS &&
                          (step = step_out(place, &frame, memory)) != UNWIND_END;) {
        uint64_t rip = frame.value[DWARF_RIP];

        place = capture_known_place(capture, pid, rip - (step == UNWIND_CALLER));
        if (place.module && step == UNWIND_CALLER) {
            calls[count++] = capture_call_before(capture, pid, rip);
        } else if (place.module) {
            calls[count] = module_site(place.module, place.elf_addr);
            capture_add_source(capture, calls[count++]);
        }
    }
    return stack_of(capture, calls, count);
}
