#include "capture/live.h"

#include <inttypes.h>
#include <unistd.h>

static const FileRoot own_root = { 0 };

// NULL if the file is not the one that was mapped.
static Module *module_of_file(Catalog *catalog, const Mapping *mapping, const char *path,
                              FilePlace place)
{
    struct stat status;
    int fd = file_root_open(place.root, place.path, &status);
    bool added;

    if (fd < 0)
        return NULL;
    if (!mapping->build_id && !file_has_inode(&status, mapping->inode)) {
        close(fd);
        return NULL;
    }
    g_autofree char *identity = file_identity(&status);
    Module *module = catalog_find_or_add(catalog, (Object){ .path = path }, identity, &added);
    Binary *binary = added ? binary_from_fd(fd, &status) : NULL;
    if (!added)
        close(fd);
    if (binary) {
        module_set_binary(module, binary);
        module = catalog_merge_copy(catalog, module);
    }
    if (module->binary && mapping->build_id &&
        !binary_has_build_id(module->binary, mapping->build_id))
        return NULL;
    return module->binary ? module : NULL;
}

// Without its file, code can still be read from the process, though it has no names.
static Module *module_of_memory(Catalog *catalog, const Process *process, const char *path)
{
    g_autofree char *version = g_strdup_printf("%u", process->space);
    bool added;
    Module *module =
        catalog_find_or_add(catalog, (Object){ .path = path, .kind = OBJECT_JIT }, version, &added);

    if (added)
        module->jit = jit_new(process->pid, true, process->root);
    profile_warn(catalog->profile, "Some code has no names or source lines, because its file was "
                                   "replaced, deleted or unreadable while the program ran.");
    return module;
}

// /proc gives a path in a chroot as it is seen from outside.
static const char *path_under(const FileRoot *root, const char *path)
{
    g_autofree char *dir = root->dir ? g_file_read_link(root->dir, NULL) : NULL;

    return dir && g_str_has_prefix(path, dir) && path[strlen(dir)] == '/' ? path + strlen(dir)
                                                                          : path;
}

// Without privileges, a library in a memfd can be reached only while the process keeps it open.
static char *find_descriptor(int32_t pid, const Mapping *mapping)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);

    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        struct stat status;

        if (g_strcmp0(target, mapping->path) == 0 && stat(link, &status) == 0 &&
            file_has_inode(&status, mapping->inode))
            return g_steal_pointer(&link);
    }
    return NULL;
}

// The links in /proc reach a deleted file, though map_files needs privileges.
Module *live_binary_module(Catalog *catalog, Process *process, const Mapping *mapping)
{
    process_read_root(process, catalog->profile);
    g_autofree char *outer_path = catalog_plain_path(mapping->path);
    const char *path = path_under(&process->root, outer_path);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", process->pid);
    g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                              process->pid, mapping->start, mapping->end);
    g_autofree char *held =
        g_str_has_prefix(path, MEMFD_PREFIX) ? find_descriptor(process->pid, mapping) : NULL;
    FileRoot root = { .dir = process->root.dir, .confined = process->root.confined };
    const FilePlace places[] = { { &root, path },
                                 { &own_root, mapped },
                                 { &own_root, program },
                                 { &own_root, held ?: outer_path } };
    size_t count = mapping->build_id || mapping->inode ? G_N_ELEMENTS(places) : 1;

    for (size_t i = 0; i < count; i++) {
        Module *module = module_of_file(catalog, mapping, path, places[i]);

        if (module) {
            module_set_place(module, process->root, path);
            return module;
        }
    }
    return NULL;
}

Module *live_module(Catalog *catalog, Process *process, const Mapping *mapping)
{
    Module *module = live_binary_module(catalog, process, mapping);

    if (module)
        return module;
    bool alive = process_read_root(process, catalog->profile);
    g_autofree char *outer_path = catalog_plain_path(mapping->path);
    const char *path = path_under(&process->root, outer_path);
    if (alive)
        return module_of_memory(catalog, process, path);
    return catalog_find_or_add(
        catalog, (Object){ path, mapping->build_id, .problem = PROBLEM_GONE }, "gone", NULL);
}

// A memfd holds either a whole binary or a compiler's output. A compiler maps its memfd over and
// over, so one that turns out to be no binary is noted, by a Module that stays unused.
Module *live_memfd_module(Catalog *catalog, Process *process, const Mapping *mapping)
{
    g_autofree char *version = g_strdup_printf("memfd %u %" PRIu64, process->space, mapping->inode);
    bool added;
    Module *note = catalog_find_or_add(catalog, (Object){ .path = mapping->path }, version, &added);

    if (added)
        return note->original = live_binary_module(catalog, process, mapping);
    return note->binary ? note : NULL;
}
