#include "sandbox/replay/snapshot.h"

#include "base/clock.h"
#include "base/compare.h"
#include "base/remote.h"
#include "sandbox/protocol.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define BATCH_PAGES 64
#define SCAN_PAGES 4096
// Reading a page that the program has not touched may bring it in from disk. That is worth it for
// the code and constants of a program or library, but not for a large data file.
#define MAX_UNTOUCHED_BYTES (UINT64_C(64) << 20)
// Even finding the few pages in use of a larger one, such as a sanitizer's, takes the whole pause.
#define MAX_MAPPING_BYTES (UINT64_C(256) << 30)
#define PAGEMAP_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

typedef struct {
    Snapshot *snapshot;
    const Snapshot *previous;
    uint64_t deadline_ns;
    int pagemap;
    uint8_t batch[BATCH_PAGES][STUB_PAGE_SIZE];
} Copier;

size_t snapshot_seek(const Snapshot *snapshot, uint64_t runtime_addr)
{
    size_t low = 0, high = snapshot->entries->len;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (snapshot_entry(snapshot, middle)->runtime_addr + STUB_PAGE_SIZE <= runtime_addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static KeptPage *page_at(const Snapshot *snapshot, uint64_t runtime_addr)
{
    size_t index = snapshot_seek(snapshot, runtime_addr);
    bool found = index < snapshot->entries->len &&
                 snapshot_entry(snapshot, index)->runtime_addr <= runtime_addr;

    return found ? snapshot_entry(snapshot, index)->page : NULL;
}

size_t snapshot_read(const Snapshot *snapshot, uint64_t runtime_addr, uint8_t *bytes, size_t size)
{
    size_t done = 0;

    for (const KeptPage *page; done < size && (page = page_at(snapshot, runtime_addr + done));) {
        size_t offset = (runtime_addr + done) % STUB_PAGE_SIZE;
        size_t part = MIN(size - done, STUB_PAGE_SIZE - offset);

        memcpy(bytes + done, page->bytes + offset, part);
        done += part;
    }
    return done;
}

static bool holds(const KeptPage *page, const uint8_t *bytes)
{
    return page && memcmp(page->bytes, bytes, STUB_PAGE_SIZE) == 0;
}

// The page before it is worth comparing too, as a run of zeros is common.
static KeptPage *equal_page(const Copier *copier, uint64_t runtime_addr, const uint8_t *bytes)
{
    size_t count = copier->snapshot->entries->len;
    KeptPage *earlier = copier->previous ? page_at(copier->previous, runtime_addr) : NULL;
    KeptPage *last = count ? snapshot_entry(copier->snapshot, count - 1)->page : NULL;

    return holds(earlier, bytes) ? earlier : holds(last, bytes) ? last : NULL;
}

static void keep_page(Copier *copier, uint64_t runtime_addr, const uint8_t *bytes)
{
    PageEntry entry = { runtime_addr, equal_page(copier, runtime_addr, bytes) };

    if (!entry.page) {
        entry.page = g_new(KeptPage, 1);
        entry.page->references = 0;
        memcpy(entry.page->bytes, bytes, STUB_PAGE_SIZE);
        copier->snapshot->budget->used_bytes += sizeof(KeptPage);
    }
    entry.page->references++;
    copier->snapshot->budget->used_bytes += sizeof entry;
    g_array_append_val(copier->snapshot->entries, entry);
}

static bool may_go_on(const Copier *copier)
{
    Snapshot *snapshot = copier->snapshot;
    uint64_t batch_bytes = BATCH_PAGES * (sizeof(KeptPage) + sizeof(PageEntry));

    snapshot->cut_short |=
        snapshot->budget->used_bytes + batch_bytes > snapshot->budget->limit_bytes ||
        clock_now_ns() >= copier->deadline_ns;
    return !snapshot->cut_short;
}

static bool copy_pages(Copier *copier, uint64_t runtime_addr, size_t count)
{
    if (!may_go_on(copier))
        return false;
    size_t copied = remote_read(copier->snapshot->state.tid, runtime_addr, copier->batch,
                                count * STUB_PAGE_SIZE) /
                    STUB_PAGE_SIZE;

    for (size_t i = 0; i < copied; i++)
        keep_page(copier, runtime_addr + i * STUB_PAGE_SIZE, copier->batch[i]);
    return copied == count;
}

static bool copy_stretch(Copier *copier, uint64_t runtime_addr, size_t count, bool all)
{
    uint64_t states[SCAN_PAGES];
    size_t size = count * sizeof *states;
    off_t offset = (off_t)(runtime_addr / STUB_PAGE_SIZE * sizeof *states);

    if (all || pread(copier->pagemap, states, size, offset) != (ssize_t)size)
        memset(states, 0xff, size);
    for (size_t at = 0, length; at < count; at += MAX(length, 1)) {
        for (length = 0; at + length < count && length < BATCH_PAGES; length++) {
            if (!(states[at + length] & PAGEMAP_PRESENT_OR_SWAPPED))
                break;
        }
        if (length && !copy_pages(copier, runtime_addr + at * STUB_PAGE_SIZE, length))
            return false;
    }
    return true;
}

// Returns whether all that it leaves out is zeros.
static bool copy_mapping(Copier *copier, const MapsEntry *entry)
{
    bool anonymous = !entry->inode && !g_str_equal(entry->path, "[vdso]");
    bool all = !anonymous && entry->end - entry->start <= MAX_UNTOUCHED_BYTES;

    if (!(entry->prot & PROT_READ) || entry->end > STUB_ADDRESS_LIMIT ||
        g_str_has_prefix(entry->path, "[vvar"))
        return false;
    copier->snapshot->cut_short |= entry->end - entry->start > MAX_MAPPING_BYTES;
    for (uint64_t at = entry->start; at < entry->end; at += SCAN_PAGES * STUB_PAGE_SIZE) {
        size_t count = MIN((entry->end - at) / STUB_PAGE_SIZE, SCAN_PAGES);

        if (!may_go_on(copier) || !copy_stretch(copier, at, count, all))
            return false;
    }
    return anonymous || all;
}

static int by_size(const void *a, const void *b)
{
    const MapsEntry *one = *(MapsEntry *const *)a, *other = *(MapsEntry *const *)b;
    uint64_t sizes[] = { one->end - one->start, other->end - other->start };

    return compare_ids(sizes[0], sizes[1]);
}

static int by_address(const void *a, const void *b)
{
    const PageEntry *one = a, *other = b;

    return compare_ids(one->runtime_addr, other->runtime_addr);
}

// Small mappings come first: nothing runs without its code and stack.
static void copy_memory(Snapshot *snapshot, const Snapshot *previous, uint64_t deadline_ns)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", snapshot->state.tid);
    g_autofree Copier *copier = g_new(Copier, 1);
    g_autoptr(GPtrArray) order = g_ptr_array_new();

    copier->snapshot = snapshot;
    copier->previous = previous;
    copier->deadline_ns = deadline_ns;
    copier->pagemap = open(path, O_RDONLY | O_CLOEXEC);
    for (size_t i = 0; i < snapshot->maps->count; i++)
        g_ptr_array_add(order, &snapshot->maps->entries[i]);
    g_ptr_array_sort(order, by_size);
    for (guint i = 0; i < order->len; i++) {
        const MapsEntry *entry = order->pdata[i];

        snapshot->whole[entry - snapshot->maps->entries] = copy_mapping(copier, entry);
    }
    if (copier->pagemap >= 0)
        close(copier->pagemap);
    g_array_sort(snapshot->entries, by_address);
}

static uint64_t input_bytes(const Snapshot *snapshot)
{
    uint64_t size = 0;

    for (guint i = 0; i < snapshot->inputs->len; i++)
        size += g_bytes_get_size(g_array_index(snapshot->inputs, InputFile, i).ahead);
    return size;
}

static void keep_inputs(Snapshot *snapshot)
{
    PageBudget *budget = snapshot->budget;

    snapshot->inputs = input_files_of(snapshot->state.tid);
    if (budget->used_bytes + input_bytes(snapshot) > budget->limit_bytes)
        g_array_set_size(snapshot->inputs, 0);
    budget->used_bytes += input_bytes(snapshot);
}

static void read_clocks(Snapshot *snapshot)
{
    for (clockid_t id = 0; id < SNAPSHOT_CLOCKS; id++) {
        if (id != CLOCK_PROCESS_CPUTIME_ID && id != CLOCK_THREAD_CPUTIME_ID)
            clock_gettime(id, &snapshot->clocks[id]);
    }
}

Snapshot *snapshot_take(const ThreadState *state, const Snapshot *previous, PageBudget *budget,
                        uint64_t deadline_ns, GError **error)
{
    g_autoptr(Maps) maps = maps_read(state->tid, MAPS_HUGE_PAGES, error);
    Placement placement;

    if (!maps || !placement_choose(state->tid, maps, &placement, error))
        return NULL;
    Snapshot *snapshot = g_aligned_alloc0(1, sizeof(Snapshot), _Alignof(Snapshot));

    snapshot->state = *state;
    snapshot->placement = placement;
    snapshot->whole = g_new0(bool, maps->count);
    snapshot->maps = g_steal_pointer(&maps);
    snapshot->entries = g_array_new(false, false, sizeof(PageEntry));
    snapshot->budget = budget;
    read_clocks(snapshot);
    copy_memory(snapshot, previous, deadline_ns);
    keep_inputs(snapshot);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->entries->len; i++) {
        KeptPage *page = snapshot_entry(snapshot, i)->page;

        snapshot->budget->used_bytes -= sizeof(PageEntry);
        if (--page->references == 0) {
            snapshot->budget->used_bytes -= sizeof *page;
            g_free(page);
        }
    }
    snapshot->budget->used_bytes -= input_bytes(snapshot);
    g_array_unref(snapshot->inputs);
    g_array_unref(snapshot->entries);
    g_free(snapshot->whole);
    maps_free(snapshot->maps);
    g_aligned_free(snapshot);
}
