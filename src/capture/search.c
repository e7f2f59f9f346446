#include "capture/search.h"

#include "capture/module.h"

#include <errno.h>

static const FileRoot own_root = { 0 };

static const char *check_build_id(Binary *candidate, const char *build_id, Binary **binary)
{
    if (!candidate)
        return PROBLEM_NOT_ELF;
    if (build_id && !binary_has_build_id(candidate, build_id)) {
        binary_free(candidate);
        return PROBLEM_MISMATCH;
    }
    *binary = candidate;
    return NULL;
}

static const char *try_place(FilePlace place, const char *build_id, Binary **binary)
{
    struct stat status;

    if (!place.path)
        return PROBLEM_NOT_FOUND;
    int fd = file_root_open(place.root, place.path, &status);
    if (fd >= 0)
        return check_build_id(binary_from_fd(fd, &status), build_id, binary);
    if (errno == EINVAL)
        return PROBLEM_NOT_ELF;
    return errno == EACCES ? PROBLEM_UNREADABLE : PROBLEM_NOT_FOUND;
}

static bool try_cache(const char *build_id, const char *name, Binary **binary)
{
    g_autofree char *path = binary_cache_path(build_id, name);

    return !try_place((FilePlace){ &own_root, path }, build_id, binary);
}

static bool is_another_inode(BinarySearch search)
{
    struct stat status;

    return !search.build_id && !search.root->dir && stat(search.path, &status) == 0 &&
           !file_has_inode(&status, search.inode);
}

// A folder of binaries copied from another host often lacks their folders.
const char *search_file(BinarySearch search, Binary **binary)
{
    if (is_another_inode(search))
        return PROBLEM_ANOTHER_FILE;
    g_autofree char *name = g_path_get_basename(search.path);
    const char *problem =
        try_place((FilePlace){ search.root, search.path }, search.build_id, binary);

    if (!problem || try_cache(search.build_id, "elf", binary) ||
        (search.root->dir && !try_place((FilePlace){ search.root, name }, search.build_id, binary)))
        return NULL;
    return problem;
}

const char *search_vdso(BinarySearch search, Binary **binary)
{
    if (try_cache(search.build_id, "vdso", binary) ||
        ((search.ran_here || search.build_id) &&
         !check_build_id(binary_own_vdso(), search.build_id, binary)))
        return NULL;
    return PROBLEM_NOT_FOUND;
}

const char *search_kernel(BinarySearch search, Binary **binary)
{
    if (search.vmlinux)
        return try_place((FilePlace){ &own_root, search.vmlinux }, search.build_id, binary);
    if (try_cache(search.build_id, "elf", binary) ||
        (search.root->dir &&
         !try_place((FilePlace){ search.root, "vmlinux" }, search.build_id, binary)))
        return NULL;
    return PROBLEM_NO_VMLINUX;
}
