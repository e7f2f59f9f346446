#include "sandbox/replay/frozen_clock.h"

#include "arch/x86/translate/relocate.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/time.h>

// It goes at the start of the page that the code below is copied to.
typedef struct {
    struct timespec clocks[SNAPSHOT_CLOCKS];
    struct timeval time_of_day;
} FrozenTimes;

G_STATIC_ASSERT(offsetof(FrozenTimes, time_of_day) == 256 && sizeof(FrozenTimes) == 272);

// Never run here, only copied.
extern const uint8_t frozen_page[], frozen_clock_gettime[], frozen_gettimeofday[], frozen_time[],
    frozen_page_end[];
__asm__(".pushsection .rodata\n"
        "frozen_page: .skip 272\n"
        "frozen_clock_gettime:\n"
        "    cmp $" G_STRINGIFY(
            SNAPSHOT_CLOCKS) ", %edi; jae 1f\n"
                             "    mov %edi, %eax; shl $4, %eax; lea frozen_page(%rip), %rcx\n"
                             "    cmpq $0, (%rcx,%rax); je 1f\n"
                             "    movups (%rcx,%rax), %xmm0; movups %xmm0, (%rsi); xor %eax, %eax; "
                             "ret\n"
                             "1:  mov $" G_STRINGIFY(
                                 SYS_clock_gettime) ", %eax; syscall; ret\n"
                                                    "frozen_gettimeofday:\n"
                                                    "    test %rdi, %rdi; jz 1f\n"
                                                    "    movups frozen_page+256(%rip), %xmm0; "
                                                    "movups %xmm0, (%rdi)\n"
                                                    "1:  xor %eax, %eax; ret\n"
                                                    "frozen_time:\n"
                                                    "    mov frozen_page(%rip), %rax; test %rdi, "
                                                    "%rdi; jz 1f\n"
                                                    "    mov %rax, (%rdi)\n"
                                                    "1:  ret\n"
                                                    "frozen_page_end:\n"
                                                    ".popsection");

static const struct {
    const char *symbol;
    const uint8_t *code;
} functions[] = {
    { "__vdso_clock_gettime", frozen_clock_gettime },
    { "__vdso_gettimeofday", frozen_gettimeofday },
    { "__vdso_time", frozen_time },
};

static const MapsEntry *mapping_named(const Maps *maps, const char *path)
{
    for (size_t i = 0; i < maps->count; i++) {
        if (g_str_equal(maps->entries[i].path, path))
            return &maps->entries[i];
    }
    return NULL;
}

static uint64_t offset_in_page(const uint8_t *code)
{
    return (uintptr_t)code - (uintptr_t)frozen_page;
}

static void write_page(Replay *replay, uint64_t page_addr)
{
    const struct timespec *clocks = replay->snapshot->clocks;
    FrozenTimes times = { .time_of_day = { clocks[CLOCK_REALTIME].tv_sec,
                                           clocks[CLOCK_REALTIME].tv_nsec / 1000 } };

    memcpy(times.clocks, clocks, sizeof times.clocks);
    replay_map(replay, page_addr, STUB_PAGE_SIZE, false);
    replay_unlock_code(replay, page_addr, STUB_PAGE_SIZE);
    replay_write(replay, page_addr, frozen_page, offset_in_page(frozen_page_end));
    replay_write(replay, page_addr, (const uint8_t *)&times, sizeof times);
}

// `own` is the same function in unskid's vDSO.
static void redirect(Replay *replay, const MapsEntry *vdso, const void *own, uint64_t code_addr)
{
    uint64_t entry_addr = vdso->start + ((uintptr_t)own - getauxval(AT_SYSINFO_EHDR));
    uint8_t bytes[INSN_MAX_BYTES];
    Emitter emitter = { .bytes = bytes, .capacity = sizeof bytes, .runtime_addr = entry_addr };

    if (snapshot_read(replay->snapshot, entry_addr, bytes, sizeof bytes) != sizeof bytes ||
        memcmp(bytes, own, sizeof bytes) != 0)
        return;
    emit_unary(&emitter, ZYDIS_MNEMONIC_JMP, emit_immediate((int64_t)code_addr));
    replay_unlock_code(replay, entry_addr, emitter.size);
    replay_write(replay, entry_addr, bytes, emitter.size);
}

// The kernel's own clock data cannot be copied, so its place beside the vDSO is free.
void frozen_clock_install(Replay *replay)
{
    const MapsEntry *vdso = mapping_named(replay->snapshot->maps, "[vdso]");
    const MapsEntry *data = mapping_named(replay->snapshot->maps, "[vvar]");
    void *own_vdso = vdso && data ? dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;

    if (!own_vdso)
        return;
    uint64_t page_addr = data->end - STUB_PAGE_SIZE;

    write_page(replay, page_addr);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        const void *own = dlsym(own_vdso, functions[i].symbol);

        if (own)
            redirect(replay, vdso, own, page_addr + offset_in_page(functions[i].code));
    }
    dlclose(own_vdso);
}
