#include "import/listing/heading.h"

#define MAX_MATCHED_BYTES 2048 // bounds the patterns' backtracking

static const char *const group_names[FACT_COUNT] = {
    [FACT_EVENTS] = "events", [FACT_COLUMN_EVENT] = "column", [FACT_SAMPLES] = "samples",
    [FACT_OBJECT] = "object", [FACT_FUNCTION] = "function",   [FACT_TOTAL] = "total",
    [FACT_GLOBAL] = "global", [FACT_FILE] = "file",           [FACT_LINE] = "line",
    [FACT_START] = "start",   [FACT_WHOLE] = "whole",         [FACT_CUMULATIVE] = "cumulative",
};

// The first pattern that matches the start of a line decides.
static const char *const patterns[] = {
    // perf annotate --stdio, and perf top
    "(?:(?<total>Period)|\\w+)? *\\|\\s*Source code & Disassembly of (?<object>\\S+)"
    "(?: for (?<events>.+?)(?: \\((?<samples>\\d+) samples(?:, percent: "
    "(?<global>global)?)?.*)?\\s*$)?",
    "Showing (?<events>\\S+) for (?<function>.*\\S)",
    // perf's TUI, --stdio2 and report
    "Samples: +\\S+ +of events? '(?<events>[^']+)'(?:.*percent: (?<global>global))?",
    "(?<function>\\S.*?)  (?<object>[/[]\\S+)(?: \\[Percent: (?:(?<global>global)|local) "
    "\\w+\\])?\\s*$",
    "(?<function>\\S.*?)\\(\\) (?<object>[/[]\\S+)\\s*$",
    "(?<total>Period)(?:\\s*$| *│)",
    "(?:\\S+ +){0,4}perf (?:record|top) (?:.* )?(?:-e *|--event[ =])['\"]?(?<events>[^ '\"]+)",
    // objdump, and the tools that print its output
    "(?:(?:\\d+|Percent|Samples)[\\s│]+)?(?<start>0x[[:xdigit:]]+|[[:xdigit:]]{6,16}) "
    "<(?<function>[^+].*)>:\\s*(?:/\\*.*|[^\\w\\s]*)$",
    "(?:\\d+\\s+)?(?:Disassembly of section |\\S+:\\s+file format )",
    // The same two banners in any language: the names of sections and formats are not translated.
    "(?:[^;=(){}]*\\s)?\\.(?:text|init|fini|plt)\\b[^;=(){}]*(?::|：)\\s*$",
    "[^;=(){}]*\\b(?:elf(?:32|64)|pei?)-(?:x86-64|i386)\\b[^;=(){}]*$",
    "(?:\\d+ +)?(?:; )?(?<file>/[^ :]+|[\\w./+-]+\\.\\w+):(?<line>\\d+)(?: \\(discriminator "
    "\\d+\\))?\\s*$",
    // gdb
    "(?<whole>Dump) of assembler code for function (?<function>.+):",
    // opannotate
    "Counted (?<column>\\S+) events",
    // pprof
    "(?<whole>ROUTINE) =+ (?<function>.*\\S)",
    "\\S+ +\\S+ (?:samples )?\\(flat, (?<cumulative>cum)(?:ulative)?\\)",
    // JMH
    "Column \\d+: (?<column>\\S+) \\(\\d+ events\\)",
    "(?i:c1|c2|jvmci|interpreter|runtime stub|unknown), (?:level \\d, )?(?<function>[^,]*[^, ])",
};

// `// table.c:88` from perf, `;main.probe table.go:88` from pprof, `// :88` from a table.
static const char comment_pattern[] =
    "(?:^;|\\s)(?<file>[^\\s:;]+\\.\\w+)?:(?<line>[1-9]\\d*)\\s*$";

struct HeadingReader {
    GStringChunk *strings;
    GRegex *any, *comment;
};

HeadingReader *heading_reader_new(GStringChunk *strings)
{
    HeadingReader *reader = g_new(HeadingReader, 1);
    g_autoptr(GString) any = g_string_new("^[\\s#:|*]*+(?:│\\s*+)?(?:");

    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        g_string_append_printf(any, "%s%s", i ? "|" : "", patterns[i]);
    g_string_append_c(any, ')');
    *reader =
        (HeadingReader){ strings, g_regex_new(any->str, G_REGEX_RAW | G_REGEX_DUPNAMES, 0, NULL),
                         g_regex_new(comment_pattern, G_REGEX_RAW, 0, NULL) };
    return reader;
}

void heading_reader_free(HeadingReader *reader)
{
    g_regex_unref(reader->any);
    g_regex_unref(reader->comment);
    g_free(reader);
}

static bool match_facts(const HeadingReader *reader, const GRegex *regex, const char *text,
                        Heading *heading)
{
    g_autoptr(GMatchInfo) match = NULL;

    *heading = (Heading){ 0 };
    if (!*text || strlen(text) > MAX_MATCHED_BYTES || !g_regex_match(regex, text, 0, &match))
        return false;
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        g_autofree char *value = g_match_info_fetch_named(match, group_names[fact]);

        if (value && *value)
            heading->facts[fact] = g_string_chunk_insert_const(reader->strings, value);
    }
    return true;
}

bool heading_read(const HeadingReader *reader, const char *line, Heading *heading)
{
    return match_facts(reader, reader->any, line, heading);
}

Heading heading_of_comment(const HeadingReader *reader, const char *comment)
{
    Heading heading;

    match_facts(reader, reader->comment, comment, &heading);
    return heading;
}

// Commas between slashes are an event's own, as in cpu/event=0xc5,umask=0/pp.
GStrv heading_split_events(const char *events)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    const char *brace = strchr(events, '{'), *start = brace ? brace + 1 : events;
    bool in_terms = false;

    for (const char *at = start;; at++) {
        in_terms ^= *at == '/';
        if (*at && *at != '}' && (*at != ',' || in_terms))
            continue;
        g_autofree char *name = g_strstrip(g_strndup(start, (size_t)(at - start)));
        g_strv_builder_add(names, name);
        if (*at != ',')
            return g_strv_builder_end(names);
        start = at + 1;
    }
}
