#include "capture/process.h"

Process *process_new(int32_t pid, SpaceId space, Layout *layout, FileRoot root)
{
    Process *process = g_new(Process, 1);

    *process = (Process){ .pid = pid, .space = space, .layout = layout, .root = root };
    return process;
}

void process_free(Process *process)
{
    layout_release(process->layout);
    g_free(process);
}

void process_end(Process *process)
{
    process->exited = true;
    if (process->generated)
        jit_end(process->generated->jit);
}

// False if the process's link cannot be followed.
static bool compare_link(int32_t pid, const char *name, bool *same)
{
    g_autofree char *their_path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autofree char *our_path = g_strconcat("/proc/self/", name, NULL);
    struct stat theirs, ours;

    if (stat(their_path, &theirs) != 0 || stat(our_path, &ours) != 0)
        return false;
    *same = theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
    return true;
}

bool process_read_root(Process *process, Profile *profile)
{
    g_autofree char *dir = g_strdup_printf("/proc/%d", process->pid);
    g_autofree char *root = g_strconcat(dir, "/root", NULL);
    bool same_root, same_mounts;
    struct stat owner;

    if (process->exited || stat(dir, &owner) != 0 ||
        !compare_link(process->pid, "ns/mnt", &same_mounts) ||
        !compare_link(process->pid, "root", &same_root))
        return false;
    bool confined = !same_root || !same_mounts;
    process->root = (FileRoot){ confined ? profile_intern(profile, root) : NULL, confined,
                                owner.st_uid, owner.st_gid };
    return true;
}
