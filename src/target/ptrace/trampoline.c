#include "target/ptrace/trampoline.h"

#include "arch/insn.h"

#include <elf.h>
#include <sys/auxv.h>

#define CODE_WORDS 6
#define PAGE_BYTES 4096

typedef struct {
    uint64_t mask, least, addend; // rax becomes MAX(rax & mask, least) + addend
    uint64_t rdi, rsi, rdx, r10, r8, r9, rip, eflags, rsp;
} SavedCall;

_Static_assert(sizeof(SavedCall) <= TRACEE_FRAME_BYTES, "it must not meet the call's arguments");

// The kernel restarts a call by going back one instruction. No caller expects rcx to be kept.
extern const uint64_t trampoline_code[CODE_WORDS];
__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "trampoline_code:\n"
        "    syscall\n"
        "    and (%rsp), %rax\n"
        "    cmp 8(%rsp), %rax\n"
        "    cmovl 8(%rsp), %rax\n"
        "    add 16(%rsp), %rax\n"
        "    add $24, %rsp\n"
        "    pop %rdi; pop %rsi; pop %rdx; pop %r10; pop %r8; pop %r9\n"
        "    pop %rcx; popf; pop %rsp\n"
        "    notrack jmp *%rcx\n"
        ".org trampoline_code + 8 * " G_STRINGIFY(CODE_WORDS) "\n.popsection");

// All 64-bit processes have the same vDSO, whose section headers come last. 0 if it has no room.
static uint64_t offset_in_vdso(void)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    uint64_t end = header ? header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) : 0;
    uint64_t room = -end % PAGE_BYTES;

    return room >= sizeof trampoline_code ? end + room - sizeof trampoline_code : 0;
}

static uint64_t find_place(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", tid);
    g_autofree Elf64_auxv_t *entries = NULL;
    uint64_t offset = offset_in_vdso();
    gsize size = 0;

    g_file_get_contents(path, (char **)&entries, &size, NULL);
    for (size_t i = 0; offset && i < size / sizeof *entries; i++)
        if (entries[i].a_type == AT_SYSINFO_EHDR)
            return entries[i].a_un.a_val + offset;
    return 0;
}

// Writing gives the process a private copy of the page.
static bool provide_code(Tracee *tracee)
{
    uint64_t present[CODE_WORDS];

    if (!tracee->trampoline_addr)
        tracee->trampoline_addr = find_place(tracee->tid);
    if (!tracee_read(tracee, tracee->trampoline_addr, present, sizeof present))
        return false;
    if (memcmp(present, trampoline_code, sizeof present) == 0)
        return true;
    if (memcmp(present, (uint64_t[CODE_WORDS]){ 0 }, sizeof present) != 0)
        return false;
    for (size_t i = 0; i < CODE_WORDS; i++)
        if (ptrace(PTRACE_POKETEXT, tracee->tid, tracee->trampoline_addr + i * sizeof *present,
                   trampoline_code[i]))
            return false;
    return true;
}

bool trampoline_divert(Tracee *tracee, Regs *call, const Regs *own, ResultRule rule)
{
    SavedCall saved = { .mask = rule == RESULT_OWN ? 0 : UINT64_MAX,
                        .least = rule == RESULT_CALLS ? (uint64_t)INT64_MIN : 0,
                        .addend = rule == RESULT_CALLS ? 0 : own->rax,
                        own->rdi,
                        own->rsi,
                        own->rdx,
                        own->r10,
                        own->r8,
                        own->r9,
                        own->rip,
                        own->eflags,
                        own->rsp };
    uint64_t saved_addr = own->rsp - RED_ZONE_BYTES - sizeof saved;

    if (!provide_code(tracee) || !tracee_write(tracee, saved_addr, &saved, sizeof saved))
        return false;
    call->rsp = saved_addr;
    call->rip = call->rcx = tracee->trampoline_addr + SYSCALL_BYTES;
    return true;
}
