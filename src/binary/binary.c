#include "binary/binary.h"

#include "binary/debug_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

enum { PERF_BUILD_ID_DIGITS = 40 };
enum { COMPRESSION_ZSTD = 2 }; // ELFCOMPRESS_ZSTD, which glibc has only from 2.37

// All but `file` may be NULL.
struct Binary {
    ElfFile *file, *debug;
    ElfFile *shared; // what dwz moved out of the debug information
    Dwarf *dwarf, *shared_dwarf;
    DebugProblem debug_problem;
    Symbols *symbols;
    Lines *lines;
    Cfi *cfi;
};

static Binary *binary_new(ElfFile *file)
{
    g_autoptr(Binary) binary = g_new0(Binary, 1);

    binary->file = file;
    return file && file->segments->len ? g_steal_pointer(&binary) : NULL;
}

Binary *binary_from_fd(int fd, const struct stat *status)
{
    return binary_new(elf_file_from_fd(fd, status));
}

// The image ends with its section headers.
Binary *binary_own_vdso(void)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

    if (!image || image->e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    return binary_new(elf_file_from_image(g_bytes_new(image, size)));
}

void binary_free(Binary *binary)
{
    g_clear_pointer(&binary->cfi, cfi_free);
    g_clear_pointer(&binary->lines, lines_free);
    g_clear_pointer(&binary->symbols, symbols_free);
    dwarf_end(binary->dwarf);
    dwarf_end(binary->shared_dwarf);
    g_clear_pointer(&binary->shared, elf_file_free);
    g_clear_pointer(&binary->debug, elf_file_free);
    g_clear_pointer(&binary->file, elf_file_free);
    g_free(binary);
}

char *binary_cache_path(const char *build_id, const char *name)
{
    const char *home = g_getenv("HOME"); // as perf does, with no look in the user database

    if (!home || !build_id || strlen(build_id) < 4 ||
        build_id[strspn(build_id, "0123456789abcdef")])
        return NULL;
    return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", home, build_id, build_id + 2, name);
}

const char *binary_build_id(const Binary *binary)
{
    return binary->file->build_id;
}

bool binary_has_build_id(const Binary *binary, const char *build_id)
{
    const char *own = binary->file->build_id;

    if (!own)
        return false;
    if (strlen(build_id) == PERF_BUILD_ID_DIGITS && g_str_has_prefix(own, build_id))
        return true;
    return g_str_has_prefix(build_id, own) &&
           strspn(build_id + strlen(own), "0") == strlen(build_id) - strlen(own);
}

uint8_t binary_bits(const Binary *binary)
{
    const GElf_Ehdr *header = &binary->file->header;

    return header->e_ident[EI_CLASS] == ELFCLASS32 && header->e_machine != EM_X86_64 ? 32 : 64;
}

bool binary_is_x86(const Binary *binary)
{
    return binary->file->header.e_machine == EM_X86_64 || binary->file->header.e_machine == EM_386;
}

static bool has_same_bytes(const Binary *binary, const Binary *copy, const GElf_Phdr *segment)
{
    uint8_t ours[BUFSIZ], theirs[BUFSIZ];

    for (uint64_t at = segment->p_vaddr; at - segment->p_vaddr < segment->p_filesz; at += BUFSIZ) {
        size_t size = binary_read(copy, at, theirs, sizeof theirs);

        if (!size || binary_read(binary, at, ours, size) != size || memcmp(ours, theirs, size) != 0)
            return false;
    }
    return true;
}

// Patching or stripping a file leaves its build id as it was.
bool binary_can_stand_for(const Binary *binary, const Binary *copy)
{
    const GArray *segments = copy->file->segments;

    if (!binary_is_intact(binary) || copy->file->status.st_size > binary->file->status.st_size)
        return false;
    for (guint i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);

        if (segment->p_flags & PF_X && !has_same_bytes(binary, copy, segment))
            return false;
    }
    return true;
}

// A mapping is whole pages, so it can take in the ends of neighbouring segments.
uint64_t binary_offset_to_addr(const Binary *binary, uint64_t file_offset, uint64_t size,
                               bool executable)
{
    const GArray *segments = binary->file->segments;
    const GElf_Phdr *best = &g_array_index(segments, GElf_Phdr, 0);
    uint64_t best_overlap = 0;

    for (guint i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        uint64_t start = MAX(file_offset, segment->p_offset);
        uint64_t end = MIN(file_offset + size, segment->p_offset + segment->p_filesz);

        if ((segment->p_flags & PF_X || !executable) && start < end && end - start > best_overlap) {
            best = segment;
            best_overlap = end - start;
        }
    }
    return best->p_vaddr - best->p_offset;
}

bool binary_holds(const Binary *binary, uint64_t elf_addr)
{
    return elf_file_segment(binary->file, elf_addr);
}

bool binary_is_intact(const Binary *binary)
{
    return elf_file_is_intact(binary->file) &&
           (!binary->debug || elf_file_is_intact(binary->debug));
}

size_t binary_read(const Binary *binary, uint64_t elf_addr, uint8_t *bytes, size_t size)
{
    const GElf_Phdr *segment = elf_file_segment(binary->file, elf_addr);
    size_t image_size;
    const uint8_t *image = g_bytes_get_data(binary->file->image, &image_size);

    if (!segment || segment->p_offset > image_size)
        return 0;
    uint64_t stored = MIN(segment->p_filesz, image_size - segment->p_offset);
    uint64_t skipped = elf_addr - segment->p_vaddr;
    if (skipped >= stored)
        return 0;
    size = MIN(size, stored - skipped);
    memcpy(bytes, image + segment->p_offset + skipped, size);
    return size;
}

static const ElfFile *dwarf_file(const Binary *binary)
{
    return binary->debug ? binary->debug : binary->file;
}

// libdw's own handler exits with status 1, which `run` would pass off as the program's. An abort
// with ENOMEM is what the command line reports as running out of memory.
static G_NORETURN void abort_for_memory(void)
{
    errno = ENOMEM;
    abort();
}

static Dwarf *begin_dwarf(const ElfFile *file)
{
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);

    if (dwarf)
        dwarf_new_oom_handler(dwarf, abort_for_memory);
    return dwarf;
}

// Left to itself, libdw would open whatever the link names, even a FIFO.
static bool link_shared_dwarf(Binary *binary, const FileRoot *root, const char *path)
{
    const char *name;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &name, &id);

    if (id_size <= 0)
        return true;
    g_autofree char *build_id = build_id_to_hex(id, (size_t)id_size);
    g_autofree char *dir = g_path_get_dirname(path);
    g_autofree char *place = g_build_filename(g_path_is_absolute(name) ? "/" : dir, name, NULL);
    binary->shared = debug_file_with_id(build_id, root, place);
    if (binary->shared)
        binary->shared_dwarf = begin_dwarf(binary->shared);
    dwarf_setalt(binary->dwarf, binary->shared_dwarf);
    return binary->shared_dwarf;
}

// libdw inflates every compressed section that it sees, and these are large and of no use here.
static Dwarf *open_dwarf(const ElfFile *file)
{
    static const char *const unused[] = { ".debug_macro", ".debug_pubnames" };
    GElf_Shdr header;

    for (size_t i = 0; i < G_N_ELEMENTS(unused); i++) {
        Elf_Scn *section = elf_file_section(file, unused[i], &header);

        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section, &header);
    }
    return begin_dwarf(file);
}

// libdw inflates sections in place, and passes over those that it cannot.
static DebugProblem problem_of(const ElfFile *file, const Dwarf *dwarf)
{
    static const char *const needed[] = { ".debug_info", ".debug_abbrev", ".debug_line",
                                          ".debug_str" };
    GElf_Shdr header;
    GElf_Chdr compression;

    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
        Elf_Scn *section = elf_file_section(file, needed[i], &header);

        if (section && header.sh_flags & SHF_COMPRESSED)
            return gelf_getchdr(section, &compression) && compression.ch_type == COMPRESSION_ZSTD
                       ? DEBUG_ZSTD
                       : DEBUG_DAMAGED;
    }
    return !dwarf && elf_file_section(file, ".debug_info", &header) ? DEBUG_DAMAGED : DEBUG_FINE;
}

void binary_find_debug(Binary *binary, const FileRoot *root, const char *path)
{
    GElf_Shdr header;

    if (!elf_file_section(binary->file, ".debug_info", &header))
        binary->debug = debug_file_find(binary->file, root, path);
    binary->dwarf = open_dwarf(dwarf_file(binary));
    binary->debug_problem = problem_of(dwarf_file(binary), binary->dwarf);
    if (binary->dwarf && !link_shared_dwarf(binary, root, path)) {
        g_clear_pointer(&binary->dwarf, dwarf_end);
        binary->debug_problem = DEBUG_NO_SHARED_FILE;
    }
}

DebugProblem binary_debug_problem(const Binary *binary)
{
    return binary->debug_problem;
}

const struct stat *binary_debug_status(const Binary *binary)
{
    return &dwarf_file(binary)->status;
}

Symbols *binary_symbols(Binary *binary)
{
    if (!binary->symbols)
        binary->symbols = symbols_new(binary->file, binary->debug);
    return binary->symbols;
}

Lines *binary_lines(Binary *binary)
{
    if (!binary->lines)
        binary->lines = lines_new(binary->dwarf, dwarf_file(binary));
    return binary->lines;
}

Cfi *binary_cfi(Binary *binary)
{
    if (!binary->cfi)
        binary->cfi = cfi_new(binary->file, binary->dwarf);
    return binary->cfi;
}
