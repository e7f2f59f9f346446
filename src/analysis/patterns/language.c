#include "analysis/patterns/language.h"

typedef struct {
    const char *file_name; // a pattern for g_pattern_match_simple()
    Language language;
    const char *map_option;
} JitRuntime;

#define NODE_OPTION "run node with --perf-basic-prof"

static const JitRuntime jit_runtimes[] = {
    { "libjvm.so", LANGUAGE_JAVA,
      "run java (17 or later) with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
    { "node", LANGUAGE_JAVASCRIPT, NODE_OPTION },
    { "libnode.so*", LANGUAGE_JAVASCRIPT, NODE_OPTION },
    { "deno", LANGUAGE_JAVASCRIPT, "run deno with --v8-flags=--perf-basic-prof" },
    { "libcoreclr.so", LANGUAGE_OTHER_JIT, "set DOTNET_PerfMapEnabled=1" },
    { "beam.smp", LANGUAGE_OTHER_JIT, "run erl with +JPperf true" },
};

struct Languages {
    const Profile *profile;
    const JitRuntime *jit; // the first that the profile has, or NULL
    Language *of_object;   // LANGUAGE_C unless the whole object is in another
};

static const JitRuntime *jit_runtime_of(const Object *object)
{
    g_autofree char *name = g_path_get_basename(object->path ? object->path : "");

    for (size_t i = 0; i < G_N_ELEMENTS(jit_runtimes); i++)
        if (g_pattern_match_simple(jit_runtimes[i].file_name, name))
            return &jit_runtimes[i];
    return NULL;
}

static bool is_go_runtime(const char *function)
{
    return function && (g_str_has_prefix(function, "runtime.") ||
                        g_str_has_prefix(function, "internal/runtime/"));
}

Languages *languages_new(const Profile *profile)
{
    Languages *languages = g_new(Languages, 1);

    *languages = (Languages){ profile, NULL, g_new0(Language, profile->objects->len) };
    for (ObjectId id = 0; id < profile->objects->len; id++) {
        const JitRuntime *jit = jit_runtime_of(profile_object(profile, id));

        languages->jit = languages->jit ?: jit;
        languages->of_object[id] = jit ? jit->language : LANGUAGE_C;
    }
    for (FunctionId id = 0; id < profile->functions->len; id++)
        if (is_go_runtime(profile_function(profile, id)->name))
            languages->of_object[profile_function(profile, id)->object] = LANGUAGE_GO;
    return languages;
}

void languages_free(Languages *languages)
{
    g_free(languages->of_object);
    g_free(languages);
}

// The source file of the function that holds the site, with inlining ignored; NULL if unknown.
static const char *outermost_path(const Profile *profile, SiteId site)
{
    FileId file = NO_ID;

    for (FrameId id = profile_site(profile, site)->frame; id != NO_ID;
         id = profile_frame(profile, id)->inlined_at)
        file = profile_frame(profile, id)->file;
    return file == NO_ID ? NULL : profile_file(profile, file)->path;
}

// C++ has too many suffixes, and its standard headers have none, so its names must tell.
Language language_of(const Languages *languages, SiteId site)
{
    const Profile *profile = languages->profile;
    ObjectId object = profile_site(profile, site)->object;
    const char *path = outermost_path(profile, site) ?: "";
    const char *function = profile_function_name(profile, site) ?: "";

    if (profile_object(profile, object)->kind == OBJECT_JIT)
        return languages->jit ? languages->jit->language : LANGUAGE_OTHER_JIT;
    if (g_str_has_suffix(path, ".go"))
        return LANGUAGE_GO;
    if (g_str_has_suffix(path, ".rs"))
        return LANGUAGE_RUST;
    if (g_str_has_suffix(path, ".c"))
        return LANGUAGE_C;
    if (languages->of_object[object] != LANGUAGE_C)
        return languages->of_object[object];
    bool is_cpp = g_str_has_suffix(path, ".cpp") || g_str_has_suffix(path, ".cc") ||
                  (*path && strstr(function, "::"));
    return is_cpp ? LANGUAGE_CPP : LANGUAGE_C;
}

bool language_is_runtime(const Languages *languages, SiteId site)
{
    Language language = languages->of_object[profile_site(languages->profile, site)->object];

    return language == LANGUAGE_GO ? is_go_runtime(profile_function_name(languages->profile, site))
                                   : language != LANGUAGE_C;
}

const char *language_jit_map_option(const Languages *languages)
{
    return languages->jit ? languages->jit->map_option : NULL;
}
