#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

// A small file is copied, so that it survives being overwritten; a large one is mapped.
enum { MAX_COPIED_BYTES = 1 << 20, MAX_SEGMENTS = 256, MAX_BUILD_ID_BYTES = 64 };

char *build_id_to_hex(const uint8_t *bytes, size_t size)
{
    GString *hex = g_string_new("");

    for (size_t i = 0; i < MIN(size, MAX_BUILD_ID_BYTES); i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, false);
}

static void read_headers(ElfFile *file)
{
    const void *build_id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &build_id);
    GElf_Phdr segment;

    if (size > 0)
        file->build_id = build_id_to_hex(build_id, (size_t)size);
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            g_array_append_val(file->segments, segment);
    }
}

ElfFile *elf_file_from_image(GBytes *image)
{
    g_autoptr(ElfFile) file = g_new0(ElfFile, 1);

    file->image = image;
    file->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    elf_version(EV_CURRENT);
    file->elf = elf_memory((char *)g_bytes_get_data(image, NULL), g_bytes_get_size(image));
    if (!gelf_getehdr(file->elf, &file->header))
        return NULL;
    read_headers(file);
    return g_steal_pointer(&file);
}

// The mapping is private and writable because libelf edits the headers of compressed sections.
static GBytes *map_file(int fd)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, true, NULL);

    return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

// A compiler's area in a memfd can be terabytes long, so the magic is checked first.
static GBytes *load_image(int fd, size_t size, bool large)
{
    char magic[SELFMAG];

    if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return NULL;
    return large ? map_file(fd) : file_read(fd, size);
}

ElfFile *elf_file_from_fd(int fd, const struct stat *status)
{
    bool large = status->st_size > MAX_COPIED_BYTES;
    GBytes *image = load_image(fd, (size_t)status->st_size, large);
    ElfFile *file = image ? elf_file_from_image(image) : NULL;

    if (file) {
        file->status = *status;
        file->mapped_path = large ? file_real_path(fd) : NULL;
    }
    close(fd);
    return file;
}

ElfFile *elf_file_open(const FileRoot *root, const char *path)
{
    struct stat status;
    int fd = file_root_open(root, path, &status);

    return fd < 0 ? NULL : elf_file_from_fd(fd, &status);
}

void elf_file_free(ElfFile *file)
{
    elf_end(file->elf);
    g_bytes_unref(file->image);
    g_array_unref(file->segments);
    g_free(file->build_id);
    g_free(file->mapped_path);
    g_free(file);
}

bool elf_file_is_intact(const ElfFile *file)
{
    const struct stat *then = &file->status;
    struct stat now;

    if (!file->mapped_path || stat(file->mapped_path, &now) != 0 || now.st_ino != then->st_ino ||
        now.st_dev != then->st_dev)
        return true;
    return now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

Elf_Scn *elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name) == 0)
            return section;
    }
    return NULL;
}

Elf_Data *elf_file_section_data(const ElfFile *file, const char *name, GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(elf_file_section(file, name, header), NULL);

    return data && data->d_buf ? data : NULL;
}

const GElf_Phdr *elf_file_segment(const ElfFile *file, uint64_t elf_addr)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);

        if (elf_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}
