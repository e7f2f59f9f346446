#include "sandbox/window/mirror.h"

#include "base/remote.h"
#include "sandbox/window/hot_pages.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define BLOCK_BYTES (16 * STUB_PAGE_SIZE)
#define MAX_CHUNK_BYTES (64 * STUB_PAGE_SIZE)
#define FIRST_WARM_BYTES (UINT64_C(16) << 20)
// The usual limit of a stack's size.
#define STACK_GROWTH_BYTES (UINT64_C(8) << 20)

struct Mirror {
    uint8_t *pool;
    uint64_t used_bytes, limit_bytes, warm_bytes;
    GHashTable *pages; // runtime address -> its copy in the pool
    pid_t tid;
    Maps *maps;
    HotPages *hot;
    bool maps_are_old, resumed;
};

typedef struct {
    uint64_t start, end;
} Chunk;

Mirror *mirror_new(uint8_t *pool)
{
    Mirror *mirror = g_new0(Mirror, 1);

    mirror->pool = pool;
    mirror->hot = hot_pages_new();
    mirror->pages = g_hash_table_new(NULL, NULL);
    return mirror;
}

void mirror_free(Mirror *mirror)
{
    g_clear_pointer(&mirror->maps, maps_free);
    g_hash_table_unref(mirror->pages);
    hot_pages_free(mirror->hot);
    g_free(mirror);
}

void mirror_begin(Mirror *mirror, pid_t tid, Maps *maps, uint64_t limit_bytes)
{
    g_clear_pointer(&mirror->maps, maps_free);
    g_hash_table_remove_all(mirror->pages);
    mirror->maps = maps;
    mirror->tid = tid;
    mirror->used_bytes = 0;
    mirror->maps_are_old = mirror->resumed = false;
    mirror->limit_bytes = MIN(limit_bytes, SANDBOX_POOL_BYTES) & -STUB_PAGE_SIZE;
}

void mirror_save_hot_pages(Mirror *mirror)
{
    mirror->maps_are_old = true;
    hot_pages_save(mirror->hot, mirror->tid);
}

void mirror_note_resumed(Mirror *mirror)
{
    mirror->resumed = true;
}

void mirror_warm_up(Mirror *mirror)
{
    uint64_t wanted = CLAMP(mirror->used_bytes * 3 / 2, FIRST_WARM_BYTES, SANDBOX_POOL_BYTES);

    mirror->warm_bytes = MAX(mirror->warm_bytes, mirror->used_bytes);
    for (; mirror->warm_bytes < wanted; mirror->warm_bytes += STUB_PAGE_SIZE)
        mirror->pool[mirror->warm_bytes] = 0;
}

static void *page_key(uint64_t runtime_addr)
{
    return GSIZE_TO_POINTER(runtime_addr / STUB_PAGE_SIZE);
}

static const uint8_t *copy_of(const Mirror *mirror, uint64_t runtime_addr)
{
    const uint8_t *page = g_hash_table_lookup(mirror->pages, page_key(runtime_addr));

    return page ? page + runtime_addr % STUB_PAGE_SIZE : NULL;
}

// Some pages of [vvar] raise SIGBUS when read. Through a pipe, that is only an error.
static size_t read_own_page(uint64_t runtime_addr, uint8_t *bytes)
{
    int ends[2];

    if (pipe(ends) < 0)
        return 0;
    bool copied = write(ends[1], (void *)runtime_addr, STUB_PAGE_SIZE) == STUB_PAGE_SIZE &&
                  read(ends[0], bytes, STUB_PAGE_SIZE) == STUB_PAGE_SIZE;

    close(ends[0]);
    close(ends[1]);
    return copied ? STUB_PAGE_SIZE : 0;
}

// No other process can read the vDSO's clock data, but unskid has the same pages itself.
static size_t read_clock_page(const MapsEntry *entry, uint64_t page_addr, uint8_t *bytes)
{
    g_autoptr(Maps) own = maps_read(getpid(), MAPS_PLAIN, NULL);
    uint64_t offset = page_addr - entry->start;

    for (size_t i = 0; own && i < own->count; i++) {
        const MapsEntry *twin = &own->entries[i];

        if (g_str_equal(twin->path, entry->path) && offset < twin->end - twin->start)
            return read_own_page(twin->start + offset, bytes);
    }
    return 0;
}

// The length of the run of pages from `page_addr` on, by `step`, that have a copy or have none.
static uint64_t run_bytes(const Mirror *mirror, uint64_t page_addr, uint64_t step, bool copied,
                          uint64_t limit_bytes)
{
    uint64_t size = 0;

    for (; size < limit_bytes && (copy_of(mirror, page_addr) != NULL) == copied; page_addr += step)
        size += STUB_PAGE_SIZE;
    return size;
}

// Ends a late chunk before its first saved page, which must get its own copy.
static Chunk without_saved_pages(const Mirror *mirror, Chunk chunk, uint64_t page_addr)
{
    Chunk unsaved = { page_addr, page_addr + STUB_PAGE_SIZE };

    while (unsaved.start > chunk.start &&
           !hot_pages_find(mirror->hot, unsaved.start - STUB_PAGE_SIZE))
        unsaved.start -= STUB_PAGE_SIZE;
    while (unsaved.end < chunk.end && !hot_pages_find(mirror->hot, unsaved.end))
        unsaved.end += STUB_PAGE_SIZE;
    return unsaved;
}

// The aligned block around the page if a part of it has a copy already, and else the page.
static Chunk neighbourhood(const Mirror *mirror, uint64_t page_addr)
{
    uint64_t block_addr = page_addr & -BLOCK_BYTES;

    if (run_bytes(mirror, block_addr, STUB_PAGE_SIZE, false, BLOCK_BYTES) == BLOCK_BYTES)
        return (Chunk){ page_addr, page_addr + STUB_PAGE_SIZE };
    return (Chunk){ block_addr, block_addr + BLOCK_BYTES };
}

// A fault costs as much as copying some twenty pages, but pages around a random access are wasted.
// So a chunk fills its neighbourhood, or is as long as the copied run that it continues, upwards or
// downwards.
static Chunk choose_chunk(const Mirror *mirror, const MapsEntry *entry, uint64_t page_addr)
{
    const uint64_t up = STUB_PAGE_SIZE, down = -STUB_PAGE_SIZE;
    uint64_t most = MIN(MAX_CHUNK_BYTES, mirror->limit_bytes - mirror->used_bytes);
    uint64_t page_end = page_addr + STUB_PAGE_SIZE;
    uint64_t below = run_bytes(mirror, page_addr + down, down, true, most);
    uint64_t above = run_bytes(mirror, page_end, up, true, most);
    Chunk near = neighbourhood(mirror, page_addr);
    uint64_t wanted_up = MAX(above > below ? 0 : below, near.end - page_addr);
    uint64_t wanted_down = MAX(above > below ? above : 0, page_end - near.start);
    uint64_t end = page_addr + run_bytes(mirror, page_addr, up, false,
                                         MIN(MIN(wanted_up, most), entry->end - page_addr));

    wanted_down = MIN(MIN(wanted_down, most - (end - page_end)), page_end - entry->start);
    return (Chunk){ page_end - run_bytes(mirror, page_addr, down, false, wanted_down), end };
}

// Returns what was read, which holds the page or is empty.
static Chunk fill(const Mirror *mirror, const MapsEntry *entry, uint64_t page_addr, uint8_t *bytes)
{
    if (g_str_has_prefix(entry->path, "[vvar"))
        return (Chunk){ page_addr, page_addr + read_clock_page(entry, page_addr, bytes) };
    Chunk chunk = choose_chunk(mirror, entry, page_addr);

    if (mirror->resumed)
        chunk = without_saved_pages(mirror, chunk, page_addr);
    chunk.end = chunk.start + remote_read(mirror->tid, chunk.start, bytes, chunk.end - chunk.start);
    if (chunk.end > page_addr)
        return chunk;
    return (Chunk){ page_addr,
                    page_addr + remote_read(mirror->tid, page_addr, bytes, STUB_PAGE_SIZE) };
}

static bool stack_would_grow_to(const Maps *maps, uint64_t runtime_addr)
{
    for (size_t i = 0; i < maps->count; i++) {
        const MapsEntry *next = &maps->entries[i];

        if (next->start > runtime_addr)
            return g_str_equal(next->path, "[stack]") &&
                   next->start - runtime_addr <= STACK_GROWTH_BYTES;
    }
    return false;
}

static MirrorResult keep(Mirror *mirror, Chunk chunk, bool writable, StubRequest *request)
{
    *request = (StubRequest){
        .kind = STUB_MAP_RESUME,
        .runtime_addr = chunk.start,
        .size = chunk.end - chunk.start,
        .pool_offset = mirror->used_bytes,
        .writable = writable,
    };
    for (uint64_t page_addr = chunk.start; page_addr < chunk.end; page_addr += STUB_PAGE_SIZE) {
        g_hash_table_insert(mirror->pages, page_key(page_addr), mirror->pool + mirror->used_bytes);
        mirror->used_bytes += STUB_PAGE_SIZE;
    }
    return request->size ? MIRROR_COPIED : MIRROR_UNREADABLE;
}

static MirrorResult copy_mapped(Mirror *mirror, const MapsEntry *entry, uint64_t page_addr,
                                StubRequest *request)
{
    const uint8_t *saved = mirror->resumed ? hot_pages_find(mirror->hot, page_addr) : NULL;
    uint8_t *bytes = mirror->pool + mirror->used_bytes;
    bool writable = entry->prot & PROT_WRITE;

    if (!saved)
        return keep(mirror, fill(mirror, entry, page_addr, bytes), writable && !mirror->resumed,
                    request);
    memcpy(bytes, saved, STUB_PAGE_SIZE);
    return keep(mirror, (Chunk){ page_addr, page_addr + STUB_PAGE_SIZE }, writable, request);
}

// Memory that has been mapped since the maps were read is taken to be ordinary data.
static const MapsEntry *entry_at(const Mirror *mirror, uint64_t page_addr, MapsEntry *guess)
{
    const MapsEntry *entry = maps_find(mirror->maps, page_addr);

    if (!mirror->maps_are_old || (entry && entry->prot != PROT_NONE) ||
        !remote_read(mirror->tid, page_addr, &(uint8_t){ 0 }, 1))
        return entry;
    *guess = (MapsEntry){ page_addr, page_addr + STUB_PAGE_SIZE, .prot = PROT_READ | PROT_WRITE,
                          .path = "" };
    return guess;
}

MirrorResult mirror_copy(Mirror *mirror, uint64_t runtime_addr, StubRequest *request)
{
    uint64_t page_addr = runtime_addr & -STUB_PAGE_SIZE;
    MapsEntry guess;
    const MapsEntry *entry = entry_at(mirror, page_addr, &guess);
    bool writable = entry && entry->prot & PROT_WRITE, copied = copy_of(mirror, page_addr);

    if (writable && mirror->maps_are_old)
        hot_pages_note(mirror->hot, page_addr, copied);
    if (mirror->resumed && (!entry || (writable && copied)))
        return MIRROR_TOO_LATE;
    if (copied || (entry && entry->prot == PROT_NONE))
        return MIRROR_FORBIDDEN;
    if (!entry && !stack_would_grow_to(mirror->maps, runtime_addr))
        return MIRROR_UNMAPPED;
    if (mirror->used_bytes >= mirror->limit_bytes)
        return MIRROR_FULL;
    if (entry)
        return copy_mapped(mirror, entry, page_addr, request);
    memset(mirror->pool + mirror->used_bytes, 0, STUB_PAGE_SIZE);
    return keep(mirror, (Chunk){ page_addr, page_addr + STUB_PAGE_SIZE }, true, request);
}

static size_t part_within_page(uint64_t runtime_addr, size_t size)
{
    return MIN(size, STUB_PAGE_SIZE - runtime_addr % STUB_PAGE_SIZE);
}

static bool read_code_in_page(const Mirror *mirror, uint64_t runtime_addr, uint8_t *bytes,
                              size_t size)
{
    const MapsEntry *entry = maps_find(mirror->maps, runtime_addr);
    const uint8_t *copy = copy_of(mirror, runtime_addr);

    if (!entry || !(entry->prot & PROT_EXEC))
        return false;
    if (copy)
        memcpy(bytes, copy, size);
    return copy || remote_read(mirror->tid, runtime_addr, bytes, size) == size;
}

size_t mirror_read_code(const Mirror *mirror, uint64_t runtime_addr, uint8_t *bytes, size_t size)
{
    size_t done = 0;

    while (done < size) {
        size_t part = part_within_page(runtime_addr + done, size - done);

        if (!read_code_in_page(mirror, runtime_addr + done, bytes + done, part))
            break;
        done += part;
    }
    return done;
}

uint64_t mirror_copied_bytes(const Mirror *mirror)
{
    return mirror->used_bytes;
}

uint32_t mirror_checksum(const Mirror *mirror)
{
    return (uint32_t)crc32_z(0, mirror->pool, mirror->used_bytes);
}

bool mirror_differs(const Mirror *mirror, uint64_t runtime_addr, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *copy = copy_of(mirror, runtime_addr + done);

        part = part_within_page(runtime_addr + done, size - done);
        if (copy && memcmp(copy, bytes + done, part) != 0)
            return true;
    }
    return false;
}
