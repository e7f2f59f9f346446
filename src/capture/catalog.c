#include "capture/catalog.h"

#include "capture/capture.h"
#include "capture/search.h"

#include <inttypes.h>
#include <unistd.h>

#define VDSO_PATH "[vdso]"
#define KERNEL_PATH "[kernel.kallsyms]"
#define MEMFD_PREFIX "/memfd:"
#define DELETED_MARK " (deleted)"

static const FileRoot own_root = { 0 };

void catalog_init(Catalog *catalog, Profile *profile, bool live)
{
    *catalog = (Catalog){
        .profile = profile,
        .sources = sources_new(profile),
        .live = live,
        .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .by_build_id = g_hash_table_new(NULL, NULL),
        .modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_free),
    };
}

void catalog_clear(Catalog *catalog)
{
    g_hash_table_unref(catalog->by_key);
    g_hash_table_unref(catalog->by_build_id);
    g_ptr_array_unref(catalog->modules);
    sources_free(catalog->sources);
    g_free(catalog->symfs);
    g_free(catalog->vmlinux);
}

static Module *add_module(Catalog *catalog, Object description)
{
    const char *file_path = description.path;

    description.path = profile_intern(catalog->profile, description.path);
    description.build_id = profile_intern(catalog->profile, description.build_id);
    description.bits = 64;

    Module *module = module_new(catalog->profile, catalog->sources, description);
    module->file_path = g_strdup(file_path);
    module->root.dir = catalog->symfs;
    g_ptr_array_add(catalog->modules, module);
    return module;
}

// `version` tells apart the files that have had one path, and may be NULL.
static Module *find_or_add(Catalog *catalog, Object description, const char *version, bool *added)
{
    g_autofree char *key =
        g_strdup_printf("%d %s %s", description.kind, version ? version : "", description.path);
    Module *module = g_hash_table_lookup(catalog->by_key, key);

    if (added)
        *added = !module;
    if (!module) {
        module = add_module(catalog, description);
        g_hash_table_insert(catalog->by_key, g_steal_pointer(&key), module);
    }
    return module->original ?: module;
}

static void open_module(Catalog *catalog, Module *module, uint64_t inode)
{
    BinarySearch search = { .path = module->file_path,
                            .inode = inode,
                            .build_id = module->description.build_id,
                            .root = &module->root,
                            .vmlinux = catalog->vmlinux,
                            .ran_here = catalog->live };
    Binary *binary = NULL;
    const char *problem;

    if (!module->unopened)
        return;
    module->unopened = false;
    if (module->anchor)
        problem = search_kernel(search, &binary);
    else if (module->description.kind == OBJECT_KERNEL)
        problem = PROBLEM_KERNEL_MODULE;
    else if (g_str_equal(module->description.path, VDSO_PATH))
        problem = search_vdso(search, &binary);
    else
        problem = search_file(search, &binary);
    if (binary && catalog->foreign && binary_is_x86(binary))
        g_clear_pointer(&binary, binary_free);
    module->description.problem = catalog->foreign ? PROBLEM_FOREIGN : problem;
    if (binary)
        module_set_binary(module, binary);
}

// Containers and plugins bring their own copies of a library. A new Module whose code an earlier
// one has already gives way to that one, which is returned.
static Module *merge_copy(Catalog *catalog, Module *module)
{
    const char *build_id = module->description.build_id;
    Module *original = build_id ? g_hash_table_lookup(catalog->by_build_id, build_id) : NULL;

    if (original) {
        open_module(catalog, original, 0);
        open_module(catalog, module, 0);
        if (!module->binary ||
            (original->binary && binary_can_stand_for(original->binary, module->binary))) {
            g_clear_pointer(&module->binary, binary_free);
            return module->original = original;
        }
    }
    if (build_id)
        g_hash_table_insert(catalog->by_build_id, (gpointer)build_id, module);
    return module;
}

Module *catalog_unmapped(Catalog *catalog, bool in_kernel)
{
    Object description = { .path = in_kernel ? "[kernel]" : "[unknown]",
                           .problem = PROBLEM_UNMAPPED,
                           .kind = in_kernel ? OBJECT_KERNEL : OBJECT_UNKNOWN };

    return find_or_add(catalog, description, NULL, NULL);
}

Module *catalog_generated(Catalog *catalog, Process *process)
{
    if (process->generated)
        return process->generated;
    if (catalog->live)
        process_read_root(process, catalog->profile);

    Module *module = add_module(catalog, (Object){ .path = "[jit]", .kind = OBJECT_JIT });
    module->description.problem = catalog->live ? NULL : PROBLEM_GENERATED;
    module->jit =
        jit_new(process->pid, catalog->live, catalog->live ? process->root : module->root);
    if (catalog->live && process->exited)
        jit_end(module->jit);
    return process->generated = module;
}

static char *plain_path(const char *path)
{
    size_t mark = g_str_has_suffix(path, DELETED_MARK) ? strlen(DELETED_MARK) : 0;

    return g_strndup(path, strlen(path) - mark);
}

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
    Module *module = find_or_add(catalog, (Object){ .path = path }, identity, &added);
    Binary *binary = added ? binary_from_fd(fd, &status) : NULL;
    if (!added)
        close(fd);
    if (binary) {
        module_set_binary(module, binary);
        module = merge_copy(catalog, module);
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
        find_or_add(catalog, (Object){ .path = path, .kind = OBJECT_JIT }, version, &added);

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
Module *catalog_live_file(Catalog *catalog, Process *process, const Mapping *mapping)
{
    process_read_root(process, catalog->profile);
    g_autofree char *outer_path = plain_path(mapping->path);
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

static Module *live_module(Catalog *catalog, Process *process, const Mapping *mapping)
{
    Module *module = catalog_live_file(catalog, process, mapping);

    if (module)
        return module;
    bool alive = process_read_root(process, catalog->profile);
    g_autofree char *outer_path = plain_path(mapping->path);
    const char *path = path_under(&process->root, outer_path);
    if (alive)
        return module_of_memory(catalog, process, path);
    return find_or_add(catalog, (Object){ path, mapping->build_id, .problem = PROBLEM_GONE },
                       "gone", NULL);
}

// A memfd holds either a whole binary or a compiler's output. A compiler maps its memfd over and
// over, so one that turns out to be no binary is noted, by a Module that stays unused.
static Module *live_memfd_module(Catalog *catalog, Process *process, const Mapping *mapping)
{
    g_autofree char *version = g_strdup_printf("memfd %u %" PRIu64, process->space, mapping->inode);
    bool added;
    Module *note = find_or_add(catalog, (Object){ .path = mapping->path }, version, &added);

    if (added)
        return note->original = catalog_live_file(catalog, process, mapping);
    return note->binary ? note : NULL;
}

// The kernel's mapping has a symbol appended to its path. The vDSO of a 32-bit process, which
// lies below 4 GiB, is not the same as ours.
static Module *unopened_module(Catalog *catalog, const Mapping *mapping, bool in_kernel)
{
    bool is_kernel = in_kernel && g_str_has_prefix(mapping->path, KERNEL_PATH);
    bool is_vdso = g_str_equal(mapping->path, VDSO_PATH), added;
    g_autofree char *path = plain_path(mapping->path);
    Object description = { is_kernel ? KERNEL_PATH : path, mapping->build_id,
                           .kind = in_kernel ? OBJECT_KERNEL : OBJECT_FILE };
    g_autofree char *inode = g_strdup_printf("%" PRIu64, mapping->inode);

    if (is_vdso && mapping->end <= UINT32_MAX && catalog->live)
        description.path = "[vdso32]";
    Module *module =
        find_or_add(catalog, description, mapping->build_id ? mapping->build_id : inode, &added);
    if (added)
        module->unopened = true;
    if (is_kernel)
        module->anchor = profile_intern(catalog->profile, path + strlen(KERNEL_PATH));
    return added && !in_kernel && !is_vdso ? merge_copy(catalog, module) : module;
}

bool catalog_is_anonymous(const char *path)
{
    static const char *const prefixes[] = { "//anon", "/dev/zero", "/SYSV", "/anon_hugepage" };

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    }
    return path[0] != '/' && !g_str_equal(path, VDSO_PATH);
}

// A compiler announces its jitdump by mapping it as code.
static void note_dump(Catalog *catalog, Process *process, const char *path)
{
    Module *module = catalog_generated(catalog, process);

    jit_use_dump(module->jit, path);
    if (!catalog->foreign)
        module->description.problem = NULL;
}

Module *catalog_module(Catalog *catalog, Process *process, const Mapping *mapping)
{
    bool in_kernel = process->pid == CAPTURE_KERNEL_PID;

    if (!in_kernel && catalog_is_anonymous(mapping->path))
        return NULL;
    if (g_str_has_prefix(mapping->path, MEMFD_PREFIX) && (catalog->live || !mapping->build_id))
        return catalog->live ? live_memfd_module(catalog, process, mapping) : NULL;
    if (strstr(mapping->path, "/jit-") && g_str_has_suffix(mapping->path, ".dump")) {
        note_dump(catalog, process, mapping->path);
        return NULL;
    }
    if (catalog->live && !in_kernel && mapping->path[0] == '/')
        return live_module(catalog, process, mapping);
    return unopened_module(catalog, mapping, in_kernel);
}

// perf gives the runtime address of the anchor symbol in place of the kernel's file offset.
static uint64_t kernel_bias(Module *module, const CodeMapping *mapping)
{
    uint64_t runtime_addr = mapping->start - mapping->file_base, elf_addr;
    Binary *binary = module_binary(module);

    if (!binary || !runtime_addr ||
        !symbols_address_of(binary_symbols(binary), module->anchor, &elf_addr))
        return 0;
    return runtime_addr - elf_addr;
}

// Without its file, an object's addresses are file offsets.
static uint64_t bias_of(Module *module, const CodeMapping *mapping)
{
    if (module->jit)
        return 0;
    if (module->anchor)
        return kernel_bias(module, mapping);
    if (!module->binary)
        return mapping->file_base;
    return mapping->file_base - binary_offset_to_addr(module->binary,
                                                      mapping->start - mapping->file_base,
                                                      mapping->end - mapping->start, true);
}

void catalog_place(Catalog *catalog, CodeMapping *mapping)
{
    open_module(catalog, mapping->module, mapping->inode);
    mapping->bias = bias_of(mapping->module, mapping);
    mapping->placed = true;
}
