#include "capture/source.h"

#include "base/utf8.h"
#include "profile/source_map.h"

#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    CONTEXT_LINES = 2,
    MAX_LINE_BYTES = 400,
    MAX_FILE_BYTES = 32 << 20,
    MAX_TOTAL_BYTES = 128 << 20,
    NOBODY = 65534,
};

typedef struct {
    GBytes *bytes;
    char *sha256;
    GArray *line_starts; // uint32_t offsets; made on first use
} SourceText;

struct Sources {
    Profile *profile;
    char *const *maps;
    GHashTable *texts;       // a file's identity to its SourceText
    GHashTable *rows;        // a path, state and hash to its FileId + 1
    GHashTable *file_texts;  // FileId to SourceText
    GHashTable *done_frames; // FrameId
    off_t total_bytes;
};

static void text_free(gpointer data)
{
    SourceText *text = data;

    g_bytes_unref(text->bytes);
    g_clear_pointer(&text->line_starts, g_array_unref);
    g_free(text->sha256);
    g_free(text);
}

Sources *sources_new(Profile *profile)
{
    Sources *sources = g_new(Sources, 1);

    *sources = (Sources){
        .profile = profile,
        .texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, text_free),
        .rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .file_texts = g_hash_table_new(NULL, NULL),
        .done_frames = g_hash_table_new(NULL, NULL),
    };
    return sources;
}

void sources_free(Sources *sources)
{
    g_hash_table_unref(sources->texts);
    g_hash_table_unref(sources->rows);
    g_hash_table_unref(sources->file_texts);
    g_hash_table_unref(sources->done_frames);
    g_free(sources);
}

void sources_set_maps(Sources *sources, char *const *maps)
{
    sources->maps = maps;
}

// The headers of the C++ library have no extension.
static bool is_source_name(const char *path)
{
    static const char *const extensions[] = {
        "adb",  "ads",  "asm", "c",    "c++", "cc",  "cl",  "cp",  "cpp", "cppm",  "cr",   "cu",
        "cuh",  "cxx",  "d",   "def",  "f",   "f03", "f08", "f77", "f90", "f95",   "for",  "go",
        "h",    "h++",  "ha",  "hh",   "hpp", "hs",  "hxx", "i",   "icc", "ii",    "inc",  "inl",
        "ipp",  "ispc", "ixx", "jl",   "kt",  "l",   "ll",  "m",   "ml",  "mm",    "nasm", "nim",
        "odin", "pas",  "pp",  "pxd",  "pyx", "re",  "rl",  "rs",  "s",   "swift", "sx",   "tcc",
        "tpp",  "txx",  "v",   "vala", "y",   "yy",  "zig", NULL,
    };
    const char *dot = strrchr(strrchr(path, '/'), '.');
    g_autofree char *extension = dot ? g_ascii_strdown(dot + 1, -1) : NULL;

    return extension ? g_strv_contains(extensions, extension) : strstr(path, "/include/") != NULL;
}

static SourceText *read_text(int fd, const struct stat *status)
{
    size_t size = (size_t)status->st_size;
    g_autoptr(GBytes) bytes = size ? file_read(fd, size) : NULL;

    if (!bytes || memchr(g_bytes_get_data(bytes, NULL), '\0', size))
        return NULL;
    SourceText text = { g_bytes_ref(bytes), g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes),
                        NULL };
    return g_memdup2(&text, sizeof text);
}

static SourceText *text_of(Sources *sources, int fd, const struct stat *status)
{
    g_autofree char *real_path = file_real_path(fd);
    g_autofree char *identity = file_identity(status);
    SourceText *text = g_hash_table_lookup(sources->texts, identity);

    if (text || !real_path || real_path[0] != '/' || !is_source_name(real_path) ||
        status->st_size > MIN(MAX_FILE_BYTES, MAX_TOTAL_BYTES - sources->total_bytes))
        return text;
    text = read_text(fd, status);
    if (text) {
        sources->total_bytes += status->st_size;
        g_hash_table_insert(sources->texts, g_steal_pointer(&identity), text);
    }
    return text;
}

// Where the process was root's, or its user is unknown, the binary's owner chose the name.
static FileRoot rights_of(SourceOrigin origin)
{
    const struct stat *debug = binary_debug_status(origin.binary);

    if (origin.root.uid == 0) {
        origin.root.uid = debug->st_uid;
        origin.root.gid = debug->st_gid;
    }
    return origin.root;
}

// A program is often built outside the container that runs it, but has no rights out there.
static int open_source(const char *path, FileRoot root, struct stat *status)
{
    FileRoot outside = root.confined ? (FileRoot){ .uid = NOBODY, .gid = NOBODY }
                                     : (FileRoot){ .uid = root.uid, .gid = root.gid };
    int fd = file_root_open(&root, path, status);

    return fd < 0 && root.dir ? file_root_open(&outside, path, status) : fd;
}

static bool was_compiled(const SourceText *text, const struct stat *status, SourceOrigin origin)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    const struct timespec *edited = &status->st_mtim;
    const struct timespec *built = &binary_debug_status(origin.binary)->st_mtim;
    uint8_t md5[LINES_MD5_BYTES];

    g_checksum_update(checksum, g_bytes_get_data(text->bytes, NULL), status->st_size);
    g_checksum_get_digest(checksum, md5, &(gsize){ sizeof md5 });
    ChecksumVerdict verdict = lines_check_md5(binary_lines(origin.binary), origin.elf_addr, md5);
    if (verdict != CHECKSUM_ABSENT)
        return verdict == CHECKSUM_MATCHES;
    // Packages and container images keep whole seconds only.
    return edited->tv_sec != built->tv_sec ? edited->tv_sec < built->tv_sec
                                           : !built->tv_nsec || edited->tv_nsec <= built->tv_nsec;
}

static FileId add_row(Sources *sources, const char *path, SourceState state, SourceText *text)
{
    SourceFile file = { path, state == SOURCE_READ ? text->sha256 : NULL, state };
    g_autofree char *key = g_strdup_printf("%d %s %s", state, file.sha256 ? file.sha256 : "", path);
    FileId id = GPOINTER_TO_UINT(g_hash_table_lookup(sources->rows, key)) - 1;

    if (id == NO_ID) {
        id = profile_add_file(sources->profile, file);
        g_hash_table_insert(sources->rows, g_steal_pointer(&key), GUINT_TO_POINTER(id + 1));
        if (state == SOURCE_READ)
            g_hash_table_insert(sources->file_texts, GUINT_TO_POINTER(id), text);
    }
    return id;
}

// A relative path is not tried unless it is mapped: we do not know where the compiler ran.
FileId sources_add_file(Sources *sources, const char *path, SourceOrigin origin)
{
    g_autofree char *mapped = source_map_path(sources->maps, path);
    bool placed = g_path_is_absolute(path) || !g_str_equal(mapped, path);
    struct stat status;
    int fd = placed ? open_source(mapped, rights_of(origin), &status) : -1;
    SourceText *text = fd < 0 ? NULL : text_of(sources, fd, &status);

    if (fd >= 0)
        close(fd);
    if (!text)
        return add_row(sources, path, SOURCE_MISSING, NULL);
    return add_row(sources, path,
                   was_compiled(text, &status, origin) ? SOURCE_READ : SOURCE_CHANGED, text);
}

// As in a compiler, a line ends at LF, CRLF or CR. The last start is the end of the text.
static GArray *find_line_starts(GBytes *bytes)
{
    GArray *starts = g_array_new(false, false, sizeof(uint32_t));
    size_t size, mark_size = strlen(BYTE_ORDER_MARK);
    const char *text = g_bytes_get_data(bytes, &size);
    uint32_t at = size >= mark_size && !memcmp(text, BYTE_ORDER_MARK, mark_size) ? 3 : 0;

    g_array_append_val(starts, at);
    while (at++ < size) {
        if (at == size || text[at - 1] == '\n' || (text[at - 1] == '\r' && text[at] != '\n'))
            g_array_append_val(starts, at);
    }
    return starts;
}

static void add_line(Sources *sources, const SourceText *text, FileId file, uint32_t line)
{
    const uint32_t *bounds = &g_array_index(text->line_starts, uint32_t, line - 1);
    const char *start = (const char *)g_bytes_get_data(text->bytes, NULL) + bounds[0];
    g_autofree char *copy = utf8_clip(start, bounds[1] - bounds[0], MAX_LINE_BYTES);

    profile_add_source_line(sources->profile, (SourceLine){ file, line, g_strchomp(copy) });
}

static void add_lines_around(Sources *sources, FileId file, uint32_t middle)
{
    SourceText *text = g_hash_table_lookup(sources->file_texts, GUINT_TO_POINTER(file));

    if (!text || !middle)
        return;
    if (!text->line_starts)
        text->line_starts = find_line_starts(text->bytes);
    for (uint32_t line = MAX(middle, CONTEXT_LINES + 1) - CONTEXT_LINES;
         line < text->line_starts->len && line <= middle + CONTEXT_LINES; line++) {
        if (!profile_source_text(sources->profile, file, line))
            add_line(sources, text, file, line);
    }
}

void sources_add_lines(Sources *sources, FrameId frame)
{
    while (frame != NO_ID && g_hash_table_add(sources->done_frames, GUINT_TO_POINTER(frame))) {
        const Frame *row = profile_frame(sources->profile, frame);

        add_lines_around(sources, row->file, row->line);
        frame = row->inlined_at;
    }
}
