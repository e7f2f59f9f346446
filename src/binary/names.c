#include "binary/names.h"

#include "base/descriptor.h"

#include <fcntl.h>
#include <gelf.h>

static bool table_has_any(Elf *elf, Elf_Scn *section, const char *const *names)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    if (!gelf_getshdr(section, &header) ||
        (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
        return false;

    Elf_Data *table = elf_getdata(section, NULL);
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

        if (name && g_strv_contains(names, name))
            return true;
    }
    return false;
}

bool elf_has_any_symbol(const char *path, const char *const *names)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = fd >= 0 && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    bool found = false;

    for (Elf_Scn *section = NULL; !found && (section = elf_nextscn(elf, section));)
        found = table_has_any(elf, section, names);
    elf_end(elf);
    return found;
}
