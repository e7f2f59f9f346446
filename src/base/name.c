#include "base/name.h"

#include <glib.h>

#define CONST_SUFFIX " const"

// Parameters and template arguments follow a name directly. Other brackets are part of the name,
// as in "operator<", "(anonymous namespace)" and "main.(*Table).Find".
static bool opens_arguments(const GString *before, char bracket)
{
    if (bracket == '<' && (g_str_has_suffix(before->str, "operator< ") ||
                           g_str_has_suffix(before->str, "operator<< ")))
        return true;
    if ((bracket != '<' && bracket != '(') || !before->len ||
        strchr(" :.", before->str[before->len - 1]))
        return false;

    const char *tail = before->str + before->len - MIN(before->len, sizeof "operator<");
    return !g_str_has_suffix(tail, "operator") &&
           !(bracket == '<' && g_str_has_suffix(tail, "operator<"));
}

char *name_shorten(const char *name)
{
    GString *result = g_string_new(NULL);
    size_t depth = 0;

    for (const char *at = name; *at; at++) {
        if (depth ? strchr("<(", *at) != NULL : opens_arguments(result, *at))
            depth++;
        else if (depth)
            depth -= strchr(">)", *at) != NULL;
        else
            g_string_append_c(result, *at);
    }
    if (g_str_has_suffix(result->str, CONST_SUFFIX))
        g_string_truncate(result, result->len - strlen(CONST_SUFFIX));
    return g_strchomp(g_string_free(result, false));
}

// Whether `wanted` stands in `name` as a whole: after a scope or return type, before a suffix.
static bool holds_word(const char *name, const char *wanted)
{
    for (const char *at = name; *wanted && (at = strstr(at, wanted)); at++)
        if ((at == name || strchr(": ", at[-1])) && strchr(".@ [(", at[strlen(wanted)]))
            return true;
    return false;
}

bool name_matches(const char *name, const char *wanted)
{
    if (!name)
        return false;

    g_autofree char *short_name = name_shorten(name);
    g_autofree char *bare =
        g_strndup(wanted, strlen(wanted) - (g_str_has_suffix(wanted, "()") ? 2 : 0));
    return holds_word(short_name, bare) || (g_str_has_prefix(name, bare) && holds_word(name, bare));
}
