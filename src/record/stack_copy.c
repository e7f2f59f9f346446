#include "record/stack_copy.h"

#include "base/cursor.h"
#include "base/remote.h"

struct StackCopy {
    Registers registers;
    size_t size;
    uint8_t stack[];
};

// A read that runs off the stack's end gives the pages before it.
StackCopy *stack_copy_take(const ThreadStop *thread_stop, size_t stack_bytes)
{
    const struct user_regs_struct *regs = thread_stop->regs;
    StackCopy *stack_copy = g_malloc(sizeof *stack_copy + stack_bytes);

    stack_copy->size = remote_read(thread_stop->tid, regs->rsp, stack_copy->stack, stack_bytes);
    stack_copy->registers =
        (Registers){ { regs->rax, regs->rdx, regs->rcx, regs->rbx, regs->rsi, regs->rdi, regs->rbp,
                       regs->rsp, regs->r8, regs->r9, regs->r10, regs->r11, regs->r12, regs->r13,
                       regs->r14, regs->r15, regs->rip } };
    return g_realloc(stack_copy, sizeof *stack_copy + stack_copy->size);
}

const Registers *stack_copy_registers(const StackCopy *stack_copy)
{
    return &stack_copy->registers;
}

uint64_t stack_copy_addr(const StackCopy *stack_copy)
{
    return stack_copy->registers.value[DWARF_RSP];
}

static bool read_stack(void *context, uint64_t runtime_addr, uint64_t *value)
{
    const StackCopy *stack_copy = context;
    Cursor copy = cursor_over(stack_copy->stack, stack_copy->size);

    cursor_take(&copy, runtime_addr - stack_copy_addr(stack_copy));
    *value = cursor_u64(&copy);
    return !copy.overrun;
}

StackId stack_copy_unwind(StackCopy *stack_copy, Capture *capture, pid_t pid)
{
    return stack_copy ? capture_unwind(capture, pid, &stack_copy->registers,
                                       (MemoryReader){ read_stack, stack_copy })
                      : NO_ID;
}
