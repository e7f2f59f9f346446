#include "store/file.h"

#include "base/cursor.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#define REDO_MAGIC "skidredo"

// A list of writes is a series of these, each followed by its bytes.
typedef struct {
    uint64_t offset, size;
} Write;

// It ends the copy of the writes that replace pages.
typedef struct {
    uint64_t size, checksum; // of the list before it
    char magic[8];
} RedoEnd;

struct RecordingFile {
    sqlite3_vfs vfs;
    sqlite3 *database;
    int fd;
    sqlite3_int64 published_size, size;
    GByteArray *appends, *replacements; // lists of writes
};

typedef struct {
    sqlite3_file base;
    RecordingFile *file;
} Handle;

static RecordingFile *file_of(sqlite3_file *handle)
{
    return ((Handle *)handle)->file;
}

// With cache_spill off, SQLite writes only as it commits, so it never reads what is held back.
static int vfs_read(sqlite3_file *handle, void *bytes, int size, sqlite3_int64 offset)
{
    ssize_t got = pread(file_of(handle)->fd, memset(bytes, 0, (size_t)size), (size_t)size, offset);

    if (got < 0)
        return SQLITE_IOERR_READ;
    return got == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int vfs_write(sqlite3_file *handle, const void *bytes, int size, sqlite3_int64 offset)
{
    RecordingFile *file = file_of(handle);
    GByteArray *list = offset < file->published_size ? file->replacements : file->appends;
    Write write = { (uint64_t)offset, (uint64_t)size };

    g_byte_array_append(list, (const uint8_t *)&write, sizeof write);
    g_byte_array_append(list, bytes, (guint)size);
    file->size = MAX(file->size, offset + size);
    return SQLITE_OK;
}

static int vfs_size(sqlite3_file *handle, sqlite3_int64 *size)
{
    *size = file_of(handle)->size;
    return SQLITE_OK;
}

// Locks, syncs and the like have nothing to do: there is one writer, and it never shrinks.
static int vfs_nothing(G_GNUC_UNUSED sqlite3_file *handle)
{
    return SQLITE_OK;
}

static int vfs_ignore(G_GNUC_UNUSED sqlite3_file *handle, G_GNUC_UNUSED int level)
{
    return SQLITE_OK;
}

static int vfs_control(G_GNUC_UNUSED sqlite3_file *handle, G_GNUC_UNUSED int operation,
                       G_GNUC_UNUSED void *argument)
{
    return SQLITE_NOTFOUND;
}

static int vfs_access(G_GNUC_UNUSED sqlite3_vfs *vfs, G_GNUC_UNUSED const char *name,
                      G_GNUC_UNUSED int flags, int *exists)
{
    *exists = false;
    return SQLITE_OK;
}

static int vfs_open(sqlite3_vfs *vfs, G_GNUC_UNUSED const char *name, sqlite3_file *handle,
                    int flags, G_GNUC_UNUSED int *granted)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = vfs_nothing,
        .xRead = vfs_read,
        .xWrite = vfs_write,
        .xSync = vfs_ignore,
        .xFileSize = vfs_size,
        .xLock = vfs_ignore,
        .xUnlock = vfs_ignore,
        .xFileControl = vfs_control,
        .xSectorSize = vfs_nothing,
        .xDeviceCharacteristics = vfs_nothing,
    };
    bool is_database = flags & SQLITE_OPEN_MAIN_DB;

    *(Handle *)handle = (Handle){ { is_database ? &methods : NULL }, vfs->pAppData };
    return is_database ? SQLITE_OK : SQLITE_CANTOPEN;
}

RecordingFile *recording_file_new(int fd)
{
    RecordingFile *file = g_new(RecordingFile, 1);

    *file = (RecordingFile){ .vfs = *sqlite3_vfs_find(NULL),
                             .fd = fd,
                             .appends = g_byte_array_new(),
                             .replacements = g_byte_array_new() };
    file->vfs.zName = g_strdup_printf("unskid-%d", fd);
    file->vfs.szOsFile = sizeof(Handle);
    file->vfs.pAppData = file;
    file->vfs.xOpen = vfs_open;
    file->vfs.xAccess = vfs_access;
    sqlite3_vfs_register(&file->vfs, false);
    sqlite3_open_v2("/recording", &file->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                    file->vfs.zName);
    sqlite3_exec(file->database, "PRAGMA journal_mode = MEMORY; PRAGMA cache_spill = OFF", NULL,
                 NULL, NULL);
    return file;
}

void recording_file_free(RecordingFile *file)
{
    sqlite3_close(file->database);
    sqlite3_vfs_unregister(&file->vfs);
    close(file->fd);
    g_byte_array_unref(file->appends);
    g_byte_array_unref(file->replacements);
    g_free((char *)file->vfs.zName);
    g_free(file);
}

sqlite3 *recording_file_database(const RecordingFile *file)
{
    return file->database;
}

int recording_file_descriptor(const RecordingFile *file)
{
    return file->fd;
}

bool recording_file_was_overwritten(const RecordingFile *file)
{
    return lseek(file->fd, 0, SEEK_END) != file->published_size;
}

static bool write_at(int fd, const uint8_t *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = pwrite(fd, bytes + done, size - done, (off_t)(offset + done));

        if (wrote < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(wrote, 0);
    }
    return true;
}

// Returns the bytes of the next write of a list, or NULL at its end.
static const uint8_t *next_write(Cursor *list, Write *write)
{
    write->offset = cursor_u64(list);
    write->size = cursor_u64(list);
    return list->overrun ? NULL : cursor_take(list, write->size);
}

static bool write_list(int fd, const uint8_t *data, size_t size)
{
    Cursor list = cursor_over(data, size);
    Write write;

    for (const uint8_t *bytes; (bytes = next_write(&list, &write));) {
        if (!write_at(fd, bytes, write.size, write.offset))
            return false;
    }
    return true;
}

// Returns false, as its caller does. It keeps errno.
static bool give_back_room(const RecordingFile *file)
{
    int number = errno;

    if (ftruncate(file->fd, file->published_size) == 0)
        errno = number;
    return false;
}

bool recording_file_publish(RecordingFile *file)
{
    GByteArray *redo = file->replacements;
    RedoEnd end = { redo->len, crc32_z(0, redo->data, redo->len), { 0 } };

    memcpy(end.magic, REDO_MAGIC, sizeof end.magic);
    g_byte_array_append(redo, (const uint8_t *)&end, sizeof end);
    if (!write_list(file->fd, file->appends->data, file->appends->len) ||
        !write_at(file->fd, redo->data, redo->len, (uint64_t)file->size))
        return give_back_room(file);
    if (!write_list(file->fd, redo->data, end.size) || ftruncate(file->fd, file->size) != 0)
        return false;
    file->published_size = file->size;
    g_byte_array_set_size(file->appends, 0);
    g_byte_array_set_size(redo, 0);
    return true;
}

GBytes *recording_file_recover(const void *data, size_t size)
{
    RedoEnd end;
    Write write;

    if (size < sizeof end)
        return NULL;
    size -= sizeof end;
    memcpy(&end, (const uint8_t *)data + size, sizeof end);
    if (memcmp(end.magic, REDO_MAGIC, sizeof end.magic) != 0 || end.size >= size)
        return NULL;
    size -= end.size;

    Cursor list = cursor_over((const uint8_t *)data + size, end.size);
    if (crc32_z(0, list.at, end.size) != end.checksum)
        return NULL;
    uint8_t *database = g_memdup2(data, size);
    for (const uint8_t *bytes; (bytes = next_write(&list, &write));) {
        if (write.offset <= size && write.size <= size - write.offset)
            memcpy(database + write.offset, bytes, write.size);
    }
    return g_bytes_new_take(database, size);
}
