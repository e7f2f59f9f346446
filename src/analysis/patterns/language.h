// The language that code was written in, which decides what advice its author can follow.
#pragma once

#include "profile/profile.h"

typedef enum {
    LANGUAGE_C, // and anything else that is compiled ahead of time and not known
    LANGUAGE_CPP,
    LANGUAGE_RUST,
    LANGUAGE_GO,
    LANGUAGE_JAVA,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_OTHER_JIT,
    LANGUAGE_COUNT,
} Language;

typedef struct Languages Languages;

Languages *languages_new(const Profile *profile);
void languages_free(Languages *languages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Languages, languages_free)

// A virtual machine's own code counts as being in the language that it runs.
Language language_of(const Languages *languages, SiteId site);
// Whether the site is in the runtime of such a language, or of Go, which its users do not change.
bool language_is_runtime(const Languages *languages, SiteId site);
// How to make the JIT compiler in this profile name its code: a clause, or NULL if it is not known.
const char *language_jit_map_option(const Languages *languages);
