#include "report/own_code.h"

#include "base/name.h"
#include "profile/source_map.h"

typedef enum { OWNER_LIBRARY, OWNER_USER, OWNER_USER_SAYS_SO } Owner;

struct OwnCode {
    const Profile *profile;
    Owner *of_file;
    bool *own_objects;
    bool *own_functions; // for code that has no line information
};

static const char *const system_folders[] = { "/usr/lib/",   "/usr/lib32/", "/usr/lib64/",
                                              "/lib/",       "/lib32/",     "/lib64/",
                                              "/nix/store/", "[",           NULL };

// The starts of the file names of the libraries that implement a language or stand in for malloc.
static const char *const runtime_libraries[] = {
    "[",           "ld-",     "libc.so",  "libc-",       "libm.so",   "libm-",       "libmvec",
    "libpthread",  "librt",   "libdl",    "libgcc_s",    "libstdc++", "libc++",      "libatomic",
    "libgomp",     "libomp",  "libiomp",  "libgfortran", "libstd-",   "libjemalloc", "libtcmalloc",
    "libmimalloc", "libasan", "libubsan", NULL,
};

// The starts of the names of functions in the standard libraries of C++, Rust, Go and Java.
static const char *const library_scopes[] = {
    "std::",    "__gnu_cxx::", "operator new", "operator delete", "core::", "alloc::", "<std::",
    "<core::",  "<alloc::",    "hashbrown::",  "<hashbrown::",    "__rust", "__rdl_",  "runtime.",
    "syscall.", "sync.",       "internal/",    "java.",           "jdk.",   "_start",  "__libc_",
    "_dl_",     NULL,
};

static bool starts_with_any(const char *text, const char *const *starts)
{
    for (; text && *starts; starts++)
        if (g_str_has_prefix(text, *starts))
            return true;
    return false;
}

static bool contains_any(const char *text, char *const *parts)
{
    for (; text && parts && *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

static const char *file_name_of(const Object *object)
{
    const char *slash = object->path ? strrchr(object->path, '/') : NULL;

    return slash ? slash + 1 : object->path;
}

// Go can be installed anywhere, but the source of its runtime shows where. NULL if there is none.
static char *find_go_root(const Profile *profile)
{
    for (FrameId id = 0; id < profile->frames->len; id++) {
        const Frame *frame = profile_frame(profile, id);
        const char *path = frame->file == NO_ID ? NULL : profile_file(profile, frame->file)->path;
        const char *folder =
            path && frame->function && g_str_has_prefix(frame->function, "runtime.")
                ? g_strrstr(path, "runtime/")
                : NULL;

        if (folder)
            return g_strndup(path, (size_t)(folder - path));
    }
    return NULL;
}

static Owner *judge_files(const Profile *profile, OwnOverrides overrides)
{
    g_autofree char *go_root = find_go_root(profile);
    Owner *owners = g_new(Owner, profile->files->len);

    for (FileId id = 0; id < profile->files->len; id++) {
        const char *path = profile_file(profile, id)->path;

        if (contains_any(path, overrides.not_own))
            owners[id] = OWNER_LIBRARY;
        else if (contains_any(path, overrides.own))
            owners[id] = OWNER_USER_SAYS_SO;
        else
            owners[id] = source_is_library(path, go_root) ? OWNER_LIBRARY : OWNER_USER;
    }
    return owners;
}

// Whoever profiles /usr/bin/sqlite3 wants to see into libsqlite3, so for a program that came with
// the system only the language's runtime is a library.
static bool is_installed_program(const Profile *profile)
{
    for (ObjectId id = 0; id < profile->objects->len; id++) {
        const Object *object = profile_object(profile, id);

        if (object->kind == OBJECT_FILE && object->path &&
            !starts_with_any(object->path, system_folders) &&
            !starts_with_any(object->path, (const char *[]){ "/usr/bin/", "/usr/sbin/", "/bin/",
                                                             "/sbin/", "/usr/libexec/", NULL }))
            return false;
    }
    return true;
}

static bool is_own_object(const Object *object, bool installed_program, OwnOverrides overrides)
{
    const char *name = file_name_of(object);

    if (contains_any(name, overrides.not_own))
        return false;
    if (contains_any(name, overrides.own) || object->kind == OBJECT_JIT ||
        object->kind == OBJECT_LISTING)
        return true;
    return object->kind == OBJECT_FILE && !starts_with_any(name, runtime_libraries) &&
           (installed_program || !starts_with_any(object->path, system_folders));
}

static bool *judge_objects(const Profile *profile, OwnOverrides overrides)
{
    bool *own = g_new(bool, profile->objects->len);
    bool installed_program = is_installed_program(profile);

    for (ObjectId id = 0; id < profile->objects->len; id++)
        own[id] = is_own_object(profile_object(profile, id), installed_program, overrides);
    return own;
}

static bool *find_objects_with_own_lines(const OwnCode *own_code)
{
    const Profile *profile = own_code->profile;
    bool *found = g_new0(bool, profile->objects->len);

    for (SiteId id = 0; id < profile->sites->len; id++) {
        const Site *site = profile_site(profile, id);

        for (FrameId frame = site->frame; frame != NO_ID && !found[site->object];
             frame = profile_frame(profile, frame)->inlined_at) {
            FileId file = profile_frame(profile, frame)->file;

            found[site->object] = file != NO_ID && own_code->of_file[file] != OWNER_LIBRARY;
        }
    }
    return found;
}

// The name of a C++ template starts with its return type.
static bool has_library_name(const char *name)
{
    g_autofree char *short_name = name ? name_shorten(name) : NULL;
    const char *last_word = name ? strrchr(short_name, ' ') : NULL;

    if (last_word && !strstr(short_name, "operator") && short_name[0] != '<')
        return starts_with_any(last_word + 1, library_scopes);
    return name && (starts_with_any(name, library_scopes) || g_str_has_suffix(name, "@plt"));
}

// In a binary that was compiled with -g, a function without lines came from a static library.
static bool *judge_functions(const OwnCode *own_code)
{
    const Profile *profile = own_code->profile;
    g_autofree bool *has_own_lines = find_objects_with_own_lines(own_code);
    bool *own = g_new(bool, profile->functions->len);

    for (FunctionId id = 0; id < profile->functions->len; id++) {
        const Function *function = profile_function(profile, id);

        own[id] = own_code->own_objects[function->object] && !has_own_lines[function->object] &&
                  !has_library_name(function->name);
    }
    return own;
}

OwnCode *own_code_new(const Profile *profile, OwnOverrides overrides)
{
    OwnCode *own_code = g_new(OwnCode, 1);

    *own_code = (OwnCode){ .profile = profile,
                           .of_file = judge_files(profile, overrides),
                           .own_objects = judge_objects(profile, overrides) };
    own_code->own_functions = judge_functions(own_code);
    return own_code;
}

void own_code_free(OwnCode *own_code)
{
    g_free(own_code->of_file);
    g_free(own_code->own_objects);
    g_free(own_code->own_functions);
    g_free(own_code);
}

bool own_code_holds(const OwnCode *own_code, CodeLevel level)
{
    const Site *site = profile_site(own_code->profile, level.site);
    FileId file =
        level.frame == NO_ID ? NO_ID : profile_frame(own_code->profile, level.frame)->file;

    if (file == NO_ID)
        return site->function != NO_ID && own_code->own_functions[site->function];
    return own_code->of_file[file] == OWNER_USER_SAYS_SO ||
           (own_code->of_file[file] == OWNER_USER && own_code->own_objects[site->object]);
}

// glibc's debug information names a function by the alias that glibc itself calls: __GI_strstr.
static const char *without_internal_prefix(const char *name)
{
    static const char prefix[] = "__GI_";

    return name && g_str_has_prefix(name, prefix) && name[strlen(prefix)] ? name + strlen(prefix)
                                                                          : name;
}

const char *code_level_function(const Profile *profile, CodeLevel level)
{
    const Frame *frame = level.frame == NO_ID ? NULL : profile_frame(profile, level.frame);

    if (frame && (frame->function || frame->inlined_at != NO_ID))
        return without_internal_prefix(frame->function);
    return profile_function_name(profile, level.site);
}

const Frame *code_level_line(const Profile *profile, CodeLevel level)
{
    const Frame *frame = level.frame == NO_ID ? NULL : profile_frame(profile, level.frame);

    return frame && frame->file != NO_ID && frame->line ? frame : NULL;
}
