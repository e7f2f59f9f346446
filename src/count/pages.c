#include "count/pages.h"

#include "base/error.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <unistd.h>

struct CodePages {
    int memory_fd; // it stays with the address space, whichever threads end
    char *executable;
    Maps *maps;
    bool doubted, denied;
    GHashTable *pages; // CodePage, by address; not owned
    CodePage *latest;
};

static void page_free(gpointer data)
{
    CodePage *page = data;

    g_free(page->bytes);
    g_array_unref(page->fragments);
    g_free(page);
}

GHashTable *code_page_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, page_free);
}

void code_page_table_copy(GHashTable *copy, GHashTable *table)
{
    GHashTableIter all;
    const CodePage *page;

    g_hash_table_iter_init(&all, table);
    while (g_hash_table_iter_next(&all, NULL, (gpointer *)&page)) {
        CodePage twin = { page->runtime_addr, page->library, g_memdup2(page->bytes, PAGE_SIZE),
                          g_array_copy(page->fragments) };

        g_hash_table_insert(copy, GSIZE_TO_POINTER(page->runtime_addr),
                            g_memdup2(&twin, sizeof twin));
    }
}

CodePages *code_pages_new(pid_t tid, GError **error)
{
    g_autofree char *memory_path = g_strdup_printf("/proc/%d/mem", tid);
    g_autofree char *executable_path = g_strdup_printf("/proc/%d/exe", tid);
    int memory_fd = open(memory_path, O_RDONLY | O_CLOEXEC);

    if (memory_fd < 0) {
        error_from_errno(error, "cannot read the code of process %d", tid);
        return NULL;
    }
    CodePages pages = { .memory_fd = memory_fd,
                        .executable = g_file_read_link(executable_path, NULL),
                        .maps = maps_parse(g_strdup("")),
                        .doubted = true };
    return g_memdup2(&pages, sizeof pages);
}

void code_pages_free(CodePages *pages)
{
    close(pages->memory_fd);
    g_free(pages->executable);
    maps_free(pages->maps);
    g_free(pages);
}

void code_pages_use(CodePages *pages, GHashTable *table)
{
    pages->pages = table;
    pages->latest = NULL;
}

const Maps *code_pages_maps(const CodePages *pages)
{
    return pages->maps;
}

static const MapsEntry *find_code(const CodePages *pages, uint64_t runtime_addr)
{
    const MapsEntry *entry = maps_find(pages->maps, runtime_addr);

    return entry && entry->prot & PROT_EXEC ? entry : NULL;
}

bool code_pages_refresh(CodePages *pages, pid_t tid, uint64_t runtime_addr)
{
    if (!pages->doubted && (!runtime_addr || find_code(pages, runtime_addr)))
        return false;
    g_autoptr(GError) error = NULL;
    Maps *maps = maps_read(tid, MAPS_PLAIN, &error);

    pages->doubted = !maps;
    pages->denied = g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_ACCES) ||
                    g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_PERM);
    if (!maps)
        return false;
    maps_free(pages->maps);
    pages->maps = maps;
    return true;
}

bool code_pages_are_denied(const CodePages *pages)
{
    return pages->denied;
}

void code_pages_doubt(CodePages *pages)
{
    pages->doubted = true;
}

bool code_pages_hold_code(const CodePages *pages, uint64_t start, uint64_t end)
{
    for (size_t i = 0; i < pages->maps->count; i++) {
        const MapsEntry *entry = &pages->maps->entries[i];

        if (entry->prot & PROT_EXEC && start < entry->end && entry->start < end)
            return true;
    }
    return false;
}

bool code_pages_peek(const CodePages *pages, uint64_t runtime_addr, void *bytes, size_t size)
{
    return pread(pages->memory_fd, bytes, size, (off_t)runtime_addr) == (ssize_t)size;
}

static CodePage *add_page(CodePages *pages, uint64_t page_addr)
{
    const MapsEntry *entry = find_code(pages, page_addr);

    if (!entry)
        return NULL;
    bool changeable = entry->shared || entry->prot & PROT_WRITE;
    g_autofree uint8_t *bytes = changeable ? NULL : g_malloc(PAGE_SIZE);
    if (changeable ? !(entry->prot & (PROT_READ | PROT_WRITE))
                   : !code_pages_peek(pages, page_addr, bytes, PAGE_SIZE))
        return NULL;

    CodePage *page = g_new(CodePage, 1);
    bool is_object = (entry->inode && !entry->shared) || g_str_equal(entry->path, "[vdso]");
    *page = (CodePage){ .runtime_addr = page_addr,
                        .library = is_object && g_strcmp0(entry->path, pages->executable) != 0,
                        .bytes = g_steal_pointer(&bytes),
                        .fragments = g_array_new(false, false, sizeof(uint32_t)) };
    g_hash_table_insert(pages->pages, GSIZE_TO_POINTER(page_addr), page);
    return page;
}

const CodePage *code_pages_get(CodePages *pages, uint64_t runtime_addr)
{
    uint64_t page_addr = runtime_addr & PAGE_MASK;

    if (pages->latest && pages->latest->runtime_addr == page_addr)
        return pages->latest;
    pages->latest = g_hash_table_lookup(pages->pages, GSIZE_TO_POINTER(page_addr));
    if (!pages->latest)
        pages->latest = add_page(pages, page_addr);
    return pages->latest;
}

size_t code_pages_known_bytes(const CodePages *pages, uint64_t runtime_addr, size_t size)
{
    size_t known = 0;

    while (known < size && g_hash_table_contains(
                               pages->pages, GSIZE_TO_POINTER((runtime_addr + known) & PAGE_MASK)))
        known += PAGE_SIZE - (runtime_addr + known) % PAGE_SIZE;
    return MIN(known, size);
}

static void add_dependent(GArray *fragments, uint32_t fragment)
{
    if (!fragments->len || g_array_index(fragments, uint32_t, fragments->len - 1) != fragment)
        g_array_append_val(fragments, fragment);
}

size_t code_pages_read(CodePages *pages, uint32_t fragment, uint64_t runtime_addr, uint8_t *bytes,
                       size_t size, bool *changeable)
{
    const CodePage *page;
    size_t done = 0;

    *changeable = false;
    while (done < size && (page = code_pages_get(pages, runtime_addr + done))) {
        size_t offset = runtime_addr + done - page->runtime_addr;
        size_t part = MIN(size - done, PAGE_SIZE - offset);

        if (page->bytes)
            memcpy(bytes + done, page->bytes + offset, part);
        else if (!code_pages_peek(pages, runtime_addr + done, bytes + done, part))
            break;
        *changeable |= !page->bytes;
        add_dependent(page->fragments, fragment);
        done += part;
    }
    return done;
}

// In time that depends on the smaller of the range and the table.
static GPtrArray *pages_within(const CodePages *pages, uint64_t start, uint64_t end)
{
    GPtrArray *found = g_ptr_array_new();
    GHashTableIter all;
    CodePage *page;

    if ((end - start) / PAGE_SIZE < g_hash_table_size(pages->pages)) {
        for (uint64_t addr = start & PAGE_MASK; addr < end; addr += PAGE_SIZE)
            if ((page = g_hash_table_lookup(pages->pages, GSIZE_TO_POINTER(addr))))
                g_ptr_array_add(found, page);
        return found;
    }
    g_hash_table_iter_init(&all, pages->pages);
    while (g_hash_table_iter_next(&all, NULL, (gpointer *)&page))
        if (start < page->runtime_addr + PAGE_SIZE && page->runtime_addr < end)
            g_ptr_array_add(found, page);
    return found;
}

GArray *code_pages_drop(CodePages *pages, uint64_t start, uint64_t end)
{
    g_autoptr(GPtrArray) dropped = pages_within(pages, start, end);
    GArray *fragments = g_array_new(false, false, sizeof(uint32_t));

    pages->latest = NULL;
    for (guint i = 0; i < dropped->len; i++) {
        const CodePage *page = dropped->pdata[i];

        g_array_append_vals(fragments, page->fragments->data, page->fragments->len);
        g_hash_table_remove(pages->pages, GSIZE_TO_POINTER(page->runtime_addr));
    }
    return fragments;
}

uint64_t code_pages_find_changed(const CodePages *pages, uint64_t start, uint64_t end)
{
    g_autoptr(GPtrArray) found = pages_within(pages, start, end);
    uint8_t now[PAGE_SIZE];

    for (guint i = 0; i < found->len; i++) {
        const CodePage *page = found->pdata[i];

        if (page->bytes && find_code(pages, page->runtime_addr) &&
            code_pages_peek(pages, page->runtime_addr, now, sizeof now) &&
            memcmp(now, page->bytes, sizeof now) != 0)
            return page->runtime_addr;
    }
    return 0;
}
