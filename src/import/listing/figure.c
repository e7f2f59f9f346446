#include "import/listing/figure.h"

#include <glib.h>
#include <stdbool.h>

#define MAX_LENGTH 40
#define MAX_VALUE 1e30

static const struct {
    const char *name;
    double scale;
} units[] = {
    { "%", 1 },       { "ns", 1e-9 }, { "us", 1e-6 },   { "µs", 1e-6 },
    { "usec", 1e-6 }, { "ms", 1e-3 }, { "msec", 1e-3 }, { "s", 1 },
    { "sec", 1 },     { "mins", 60 }, { "hrs", 3600 },
};

static bool ends_word(const char *at)
{
    return !g_ascii_isalnum(*at) && *at != '_' && *at != '.';
}

// Returns the end of the unit, or `at` if there is none.
static const char *take_unit(const char *at, double *scale)
{
    const char *start = at + (*at == ' ');

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        size_t length = strlen(units[i].name);

        if (strncmp(start, units[i].name, length) == 0 && ends_word(start + length)) {
            *scale = units[i].scale;
            return start + length;
        }
    }
    return at;
}

// Digits and the marks between them.
typedef struct {
    const char *end;
    const char *point; // the decimal mark, or NULL
    unsigned marks;
} Digits;

static Digits take_digits(const char *text)
{
    Digits digits = { .end = text };
    bool repeats = false;

    for (; g_ascii_isdigit(*digits.end) ||
           ((*digits.end == '.' || *digits.end == ',') && g_ascii_isdigit(digits.end[1]));
         digits.end++) {
        if (!g_ascii_isdigit(*digits.end)) {
            repeats = digits.point && *digits.point == *digits.end;
            digits.point = digits.end;
            digits.marks++;
        }
    }
    digits.point = repeats ? NULL : digits.point;
    return digits;
}

// Without a sign, 1e5 is more likely an address.
static const char *take_exponent(const char *at)
{
    if (g_ascii_tolower(at[0]) != 'e' || (at[1] != '-' && at[1] != '+'))
        return at;
    return at + 2 + strspn(at + 2, "0123456789");
}

static double value_of(const char *text, const char *end, const char *point)
{
    char plain[MAX_LENGTH + 1] = "";
    size_t length = 0;

    for (const char *at = text; at < end; at++)
        if (at == point || (*at != '.' && *at != ','))
            plain[length++] = (char)(at == point ? '.' : *at);
    return MIN(g_ascii_strtod(plain, NULL), MAX_VALUE);
}

const char *figure_parse(const char *text, Figure *figure)
{
    if (!g_ascii_isdigit(text[*text == '.']))
        return NULL;
    double scale = 1;
    Digits digits = take_digits(text);
    const char *number_end = take_exponent(digits.end), *end = take_unit(number_end, &scale);
    if (number_end - text > MAX_LENGTH || !ends_word(end))
        return NULL;

    bool may_group = digits.marks == 1 && digits.point > text && digits.point - text <= 3 &&
                     end - digits.point == 4 && *text != '0' && end == digits.end;
    figure->value = value_of(text, number_end, digits.point) * scale;
    figure->has_percent_sign = end[-1] == '%';
    figure->kind = may_group                           ? FIGURE_AMBIGUOUS
                   : g_ascii_isalpha(end[-1])          ? FIGURE_TIME
                   : digits.point || end != digits.end ? FIGURE_FRACTION
                                                       : FIGURE_WHOLE;
    return end;
}
