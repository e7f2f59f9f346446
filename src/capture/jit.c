#include "capture/jit.h"

#include "base/clock.h"
#include "base/compare.h"
#include "base/cursor.h"
#include "base/remote.h"

#include <unistd.h>

#define READ_INTERVAL_NS (50 * NS_PER_MS)
#define MAX_FILE_BYTES (1 << 30)
#define MAX_CHUNK_BYTES (16 << 20)
#define DUMP_MAGIC 0x4a695444

enum { DUMP_CODE_LOAD = 0, DUMP_CODE_MOVE = 1, MAX_NAME_BYTES = 1024 };

typedef struct {
    uint64_t start, size;
    char *name;
    uint8_t *code; // NULL if unknown
} JitFunction;

// A file that grows as the process runs.
typedef struct {
    char *path;
    off_t used;
} Log;

struct Jit {
    int32_t pid;
    bool live, ended;
    FileRoot root;
    time_t start_time; // a file older than this is from another process with the same id
    Log map, dump;
    uint64_t next_read_ns;
    GTree *functions; // start to JitFunction; they never overlap
};

static char *read_proc(int32_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

// The number that the pattern's group matches, or `otherwise`.
static int64_t find_number(const char *text, const char *pattern, int64_t otherwise)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *digits =
        g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;

    return digits ? g_ascii_strtoll(digits, NULL, 10) : otherwise;
}

// The id that the process knows itself by, in its own namespace.
static int32_t inner_pid(int32_t pid)
{
    g_autofree char *status = read_proc(pid, "status");

    return (int32_t)find_number(status, "^NSpid:.*\\t(\\d+)$", pid);
}

// Rounded down by two seconds, as the clocks involved are coarse.
static time_t start_time_of(int32_t pid)
{
    g_autofree char *fields = read_proc(pid, "stat");
    int64_t ticks = find_number(fields, ".*\\)(?: \\S+){19} (\\d+)", 0);
    struct timespec uptime;

    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return time(NULL) - uptime.tv_sec + ticks / sysconf(_SC_CLK_TCK) - 2;
}

static int compare_addresses(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return compare_ids((uintptr_t)a, (uintptr_t)b);
}

static void function_free(gpointer data)
{
    JitFunction *function = data;

    g_free(function->name);
    g_free(function->code);
    g_free(function);
}

Jit *jit_new(int32_t pid, bool live, FileRoot root)
{
    Jit *jit = g_new(Jit, 1);

    *jit = (Jit){
        .pid = pid,
        .live = live,
        .root = root,
        .start_time = live ? start_time_of(pid) : 0,
        .map.path = g_strdup_printf("/tmp/perf-%d.map", live ? inner_pid(pid) : pid),
        .functions = g_tree_new_full(compare_addresses, NULL, NULL, function_free),
    };
    return jit;
}

void jit_free(Jit *jit)
{
    g_tree_unref(jit->functions);
    g_free(jit->map.path);
    g_free(jit->dump.path);
    g_free(jit);
}

void jit_use_dump(Jit *jit, const char *path)
{
    if (!jit->dump.path)
        jit->dump.path = g_strdup(path);
    jit->next_read_ns = 0;
}

void jit_end(Jit *jit)
{
    jit->ended = true;
}

// The last function that overlaps the addresses from `first` to `last`, or NULL.
static JitFunction *overlapping(const Jit *jit, uint64_t first, uint64_t last)
{
    GTreeNode *after = g_tree_upper_bound(jit->functions, GSIZE_TO_POINTER(last));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(jit->functions);
    JitFunction *function = node ? g_tree_node_value(node) : NULL;

    return function && function->start + function->size > first ? function : NULL;
}

// Where code was replaced, a dump does not tell us which version a sample met, so none is kept.
static void add_function(Jit *jit, uint64_t start, uint64_t size, const char *name,
                         const uint8_t *code)
{
    if (start + size <= start)
        return;
    JitFunction function = { start, size, g_strndup(name, strnlen(name, MAX_NAME_BYTES)), NULL };
    for (JitFunction *old; (old = overlapping(jit, start, start + size - 1)); code = NULL)
        g_tree_remove(jit->functions, GSIZE_TO_POINTER(old->start));
    function.code = jit->live ? NULL : g_memdup2(code, size);
    g_tree_insert(jit->functions, GSIZE_TO_POINTER(start), g_memdup2(&function, sizeof function));
}

// Both parsers take one record from `rest`, and return false if it is not all there yet.
typedef bool Parser(Jit *jit, Cursor *rest, bool first);

// A line is "START SIZE NAME", the numbers in hex.
static bool parse_map_line(Jit *jit, Cursor *rest, G_GNUC_UNUSED bool first)
{
    const uint8_t *end = memchr(rest->at, '\n', cursor_left(rest));

    if (!end)
        return false;
    size_t length = (size_t)(end - rest->at) + 1;
    g_autofree char *line = g_strndup((const char *)cursor_take(rest, length), length);
    char *at;
    uint64_t start = g_ascii_strtoull(line, &at, 16), size = g_ascii_strtoull(at, &at, 16);
    if (*at == ' ')
        add_function(jit, start, size, g_strstrip(at), NULL);
    return true;
}

static void parse_dump_code(Jit *jit, uint32_t type, Cursor record)
{
    cursor_take(&record, 24); // the time, process, thread and virtual address
    uint64_t address = cursor_u64(&record);

    if (type == DUMP_CODE_LOAD) {
        uint64_t size = cursor_u64(&record);
        cursor_u64(&record); // its index
        const char *name = cursor_string(&record);
        const uint8_t *code = cursor_take(&record, size);

        if (!record.overrun)
            add_function(jit, address, size, name, code);
    } else if (type == DUMP_CODE_MOVE) {
        const JitFunction *old = overlapping(jit, address, address);
        uint64_t new_address = cursor_u64(&record);

        if (old && !record.overrun)
            add_function(jit, new_address, old->size, old->name, NULL);
    }
}

// The file's header has its size third, and a record second.
static bool parse_dump_record(Jit *jit, Cursor *rest, bool first)
{
    Cursor head = *rest;
    uint32_t type = cursor_u32(&head), second = cursor_u32(&head);
    uint32_t size = first ? cursor_u32(&head) : second;

    if (size < 16 || size > cursor_left(rest) || (first && type != DUMP_MAGIC))
        return false;
    Cursor record = cursor_slice(rest, size);
    cursor_u64(&record);
    parse_dump_code(jit, type, record);
    return true;
}

static bool parse_chunk(Jit *jit, Log *log, Parser *parse, int fd, off_t file_size)
{
    size_t size = (size_t)CLAMP(file_size - log->used, 0, MAX_CHUNK_BYTES);
    g_autofree uint8_t *chunk = g_malloc(size);
    ssize_t got = pread(fd, chunk, size, log->used);
    Cursor rest = cursor_over(chunk, (size_t)MAX(got, 0));

    if (got <= 0)
        return false;
    while (parse(jit, &rest, log->used == 0 && rest.at == chunk))
        ;
    log->used += rest.at - chunk;
    return rest.at != chunk;
}

// Anyone can put a file in /tmp, so it must be the process's user's, ours or root's.
static bool is_trusted(const Jit *jit, const struct stat *status)
{
    return (status->st_uid == jit->root.uid || status->st_uid == geteuid() || !status->st_uid) &&
           status->st_mtime >= jit->start_time;
}

static void read_log(Jit *jit, Log *log, Parser *parse)
{
    struct stat status;
    int fd = log->path ? file_root_open(&jit->root, log->path, &status) : -1;

    if (fd < 0)
        return;
    while (is_trusted(jit, &status) &&
           parse_chunk(jit, log, parse, fd, MIN(status.st_size, MAX_FILE_BYTES)))
        ;
    close(fd);
}

// A dump says all that a map does.
void jit_read_names(Jit *jit)
{
    read_log(jit, &jit->dump, parse_dump_record);
    if (!jit->dump.used)
        read_log(jit, &jit->map, parse_map_line);
    jit->next_read_ns = jit->live ? clock_now_ns() + READ_INTERVAL_NS : UINT64_MAX;
}

static const JitFunction *function_at(Jit *jit, uint64_t runtime_addr)
{
    if (clock_now_ns() >= jit->next_read_ns)
        jit_read_names(jit);
    return overlapping(jit, runtime_addr, runtime_addr);
}

size_t jit_read(Jit *jit, uint64_t runtime_addr, uint8_t *bytes, size_t size)
{
    if (jit->live)
        return jit->ended ? 0 : remote_read(jit->pid, runtime_addr, bytes, size);
    const JitFunction *function = function_at(jit, runtime_addr);
    if (!function || !function->code)
        return 0;
    size = MIN(size, function->start + function->size - runtime_addr);
    memcpy(bytes, function->code + (runtime_addr - function->start), size);
    return size;
}

bool jit_function(Jit *jit, uint64_t runtime_addr, Symbol *function)
{
    const JitFunction *found = function_at(jit, runtime_addr);

    if (found)
        *function = (Symbol){ found->start, found->size, found->name };
    return found;
}
