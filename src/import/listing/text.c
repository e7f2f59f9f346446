#include "import/listing/text.h"

#include "base/error.h"
#include "base/linkage.h"
#include "base/units.h"
#include "import/listing/listing.h"

#define ESCAPE '\033'
#define MAX_INITIALS 4

// The first that matches applies. A tag before a colon is the heading of a function of that name.
static const struct {
    const char *from, *to;
} replacements[] = {
    { "<b>:", "<b>:" }, { "<br>:", "<br>:" }, { "<code>:", "<code>:" }, { "<pre>:", "<pre>:" },
    { "\r\r\n", "\n" }, { "\r\n", "\n" },     { "\r", "\n" },           { "&lt;", "<" },
    { "&gt;", ">" },    { "&amp;", "&" },     { "&quot;", "\"" },       { "&apos;", "'" },
    { "&nbsp;", " " },  { "\u00a0", " " },    { "\u202f", " " },        { "\u2212", "-" },
    { "\u2013", "-" },  { "\ufeff", "" },     { "\u200b", "" },         { "<pre>", "" },
    { "</pre>", "" },   { "<code>", "" },     { "</code>", "" },        { "<b>", "" },
    { "</b>", "" },     { "<strong>", "" },   { "</strong>", "" },      { "<br>", "" },
    { "<br/>", "" },    { "<br />", "" },     { ":=09", ":\t" },        { "=20\n", "\n" },
};

// The length of a terminal's control sequence.
static size_t escape_length(const char *at)
{
    size_t length = 1;

    if (at[length] != '[')
        return length;
    length++;
    length += strspn(at + length, "0123456789;:?");
    return length + (g_ascii_isalpha(at[length]) != 0);
}

// A pasted colour code may have lost its escape, or have it spelled `^[`. 0 if there is none.
static size_t pasted_colour_length(const char *at)
{
    const char *open = g_str_has_prefix(at, "^[") ? at + 2 : at;
    size_t digits = *open == '[' ? strspn(open + 1, "0123456789;") : 0;
    const char *end = open + 1 + digits;

    if (*open != '[' || *end != 'm' || !(digits || open > at || strchr(" \r\n[", end[1])))
        return 0;
    return (size_t)(end + 1 - at);
}

// Returns how much of the input it took.
static size_t append_plain(GString *plain, const char *at)
{
    if (*at == ESCAPE)
        return escape_length(at);
    if ((*at == '^' || *at == '[') && pasted_colour_length(at))
        return pasted_colour_length(at);
    for (size_t i = 0; i < G_N_ELEMENTS(replacements); i++) {
        const char *from = replacements[i].from;

        if (*at == *from && strncmp(at, from, strlen(from)) == 0) {
            g_string_append(plain, replacements[i].to);
            return strlen(from);
        }
    }
    g_string_append_c(plain, *at);
    return 1;
}

static char *make_plain(const char *bytes, size_t size, Profile *profile, GError **error)
{
    if (memchr(bytes, '\0', size)) {
        error_set(error, ERROR_BAD_INPUT,
                  "this is not UTF-8 text: it has NUL bytes. If it was saved as UTF-16, "
                  "give --encoding UTF-16");
        return NULL;
    }
    if (!g_utf8_validate_len(bytes, size, NULL))
        profile_warn(profile, "Some of the input is not UTF-8; --encoding names another encoding.");

    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)size);
    GString *plain = g_string_sized_new(size);
    for (const char *at = valid; *at;)
        at += append_plain(plain, at);
    return g_string_free(plain, false);
}

char *text_decode(const char *bytes, size_t size, const char *encoding, Profile *profile,
                  GError **error)
{
    g_autofree char *converted = NULL;

    if (encoding && linkage_is_static()) {
        error_set(error, ERROR_FAILED,
                  "the self-contained binary reads only UTF-8; convert the text first with "
                  "`iconv -f %s -t UTF-8`",
                  encoding);
        return NULL;
    }
    if (encoding) {
        bytes = converted = g_convert(bytes, (gssize)size, "UTF-8", encoding, NULL, &size, error);
        g_prefix_error(error, "cannot read it as %s: ", encoding);
    }
    return bytes ? make_plain(bytes, size, profile, error) : NULL;
}

// A listing inside a comment has the comment's sign before each row's figure or bar.
static const char *skip_comment_sign(const char *line)
{
    const char *sign = line + strspn(line, " \t"), *end = sign + strspn(sign, "#/;");
    const char *next = end + strspn(end, " \t");
    bool opens_row = g_ascii_isdigit(*next) || *next == ':' || g_str_has_prefix(next, "│");

    return end > sign && next > end && opens_row ? end : line;
}

// Some mailers put the writer's initials before the `>`.
static const char *skip_quoting(const char *line)
{
    const char *initials = line + strspn(line, " \t>");
    size_t length = strspn(initials, G_CSET_A_2_Z);

    if (length <= MAX_INITIALS && initials[length] == '>')
        line = initials + length;
    for (const char *at = line; *at == '>' || *at == ' ' || *at == '\t'; at++)
        if (*at == '>')
            line = at + 1;
    return line;
}

bool text_add_line(ListingText *text, const char *start, size_t length, uint32_t number,
                   GError **error)
{
    if (text->lines->len == LISTING_MAX_LINES)
        return error_set(error, ERROR_BAD_INPUT, "it has more than %s lines",
                         units_count(LISTING_MAX_LINES).text);
    if (length > LISTING_MAX_LINE_BYTES)
        return error_set(error, ERROR_BAD_INPUT, "line %u is longer than %s", number,
                         units_bytes(LISTING_MAX_LINE_BYTES).text);
    Line line = { g_string_chunk_insert_len(text->strings, start, (gssize)length),
                  .number = number };
    g_array_append_val(text->lines, line);
    return true;
}

ListingText *text_split(const char *decoded, GError **error)
{
    g_autoptr(ListingText) text = g_new(ListingText, 1);

    *text = (ListingText){ g_array_new(false, false, sizeof(Line)), g_string_chunk_new(1 << 16) };
    for (const char *start = decoded, *end; *start; start = end + (*end == '\n')) {
        start = skip_comment_sign(skip_quoting(start));
        end = start + strcspn(start, "\n");
        if (!text_add_line(text, start, (size_t)(end - start), text->lines->len + 1, error))
            return NULL;
    }
    return g_steal_pointer(&text);
}

void text_free(ListingText *text)
{
    g_array_unref(text->lines);
    g_string_chunk_free(text->strings);
    g_free(text);
}
