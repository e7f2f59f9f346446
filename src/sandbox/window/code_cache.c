#include "sandbox/window/code_cache.h"

#define MAX_BLOCKS (STUB_TABLE_SIZE * 3 / 4)
// A miss costs about as much as translating this many blocks.
#define BLOCKS_PER_MISS 4

typedef struct {
    LoggedBlock *block;
    uint32_t code_offset;
    uint32_t epoch; // when it was last visible
} Translation;

typedef struct {
    GArray *ids;    // of the blocks that start in it
    uint32_t epoch; // when they were last compared with the target
} CachedPage;

// A page of code as it is now, and enough of the next for any block that starts in it.
typedef struct {
    uint64_t runtime_addr;
    size_t size;
    uint8_t bytes[STUB_PAGE_SIZE + BLOCK_MAX_INSNS * INSN_MAX_BYTES];
} PageText;

struct CodeCache {
    Sandbox *sandbox;
    const Mirror *mirror;
    Emitter emitter;
    uint32_t epoch;
    GArray *translations; // Translation, by id
    GHashTable *pages;    // page number -> CodePage
};

static void translation_clear(void *translation)
{
    logged_block_free(((Translation *)translation)->block);
}

static void page_free(void *page)
{
    g_array_unref(((CachedPage *)page)->ids);
    g_free(page);
}

CodeCache *code_cache_new(Sandbox *sandbox, const Mirror *mirror)
{
    CodeCache *cache = g_new0(CodeCache, 1);
    uint64_t base_addr = sandbox->placement.base_addr;

    cache->sandbox = sandbox;
    cache->mirror = mirror;
    cache->emitter = (Emitter){
        .bytes = sandbox->code->bytes,
        .capacity = STUB_CODE_BYTES,
        .runtime_addr = base_addr + STUB_CODE_OFFSET + offsetof(StubCode, bytes),
        .slots_addr = base_addr + STUB_SHARED_OFFSET + offsetof(StubShared, slots),
    };
    cache->translations = g_array_new(FALSE, FALSE, sizeof(Translation));
    g_array_set_clear_func(cache->translations, translation_clear);
    cache->pages = g_hash_table_new_full(NULL, NULL, NULL, page_free);
    memset(sandbox->code->table, 0, sizeof sandbox->code->table); // allocates it outside a pause
    code_cache_next_window(cache);
    return cache;
}

void code_cache_free(CodeCache *cache)
{
    g_array_unref(cache->translations);
    g_hash_table_unref(cache->pages);
    g_free(cache);
}

void code_cache_next_window(CodeCache *cache)
{
    cache->sandbox->shared->epoch = ++cache->epoch;
    if (cache->translations->len > MAX_BLOCKS * 7 / 8 ||
        cache->emitter.size > STUB_CODE_BYTES / 8 * 7) {
        g_array_set_size(cache->translations, 0);
        g_hash_table_remove_all(cache->pages);
        cache->emitter.size = 0;
    }
}

static Translation *translation_of(const CodeCache *cache, uint32_t id)
{
    return &g_array_index(cache->translations, Translation, id);
}

static StubBlock *slot_for(const CodeCache *cache, uint64_t runtime_addr)
{
    StubCode *code = cache->sandbox->code;

    return &code->table[stub_table_find(code, cache->epoch, runtime_addr)];
}

static void show(CodeCache *cache, uint32_t id)
{
    Translation *translation = translation_of(cache, id);
    const LoggedBlock *block = translation->block;

    translation->epoch = cache->epoch;
    *slot_for(cache, block->runtime_addr) = (StubBlock){
        .runtime_addr = block->runtime_addr,
        .epoch = cache->epoch,
        .code_offset = translation->code_offset,
        .id = id,
        .shape = block->shape,
    };
}

static bool matches(const LoggedBlock *block, const PageText *text)
{
    size_t offset = block->runtime_addr - text->runtime_addr;

    return offset + block->size <= text->size &&
           memcmp(block->bytes, text->bytes + offset, block->size) == 0;
}

// A block that does not match stays, as it may belong to another process.
static CachedPage *open_page(CodeCache *cache, const PageText *text)
{
    void *key = GSIZE_TO_POINTER(text->runtime_addr / STUB_PAGE_SIZE);
    CachedPage *page = g_hash_table_lookup(cache->pages, key);

    if (!page) {
        page = g_new0(CachedPage, 1);
        page->ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_hash_table_insert(cache->pages, key, page);
    }
    for (guint i = 0; page->epoch != cache->epoch && i < page->ids->len; i++) {
        uint32_t id = g_array_index(page->ids, uint32_t, i);

        if (matches(translation_of(cache, id)->block, text))
            show(cache, id);
    }
    page->epoch = cache->epoch;
    return page;
}

static CodeResult translate(CodeCache *cache, CachedPage *page, const PageText *text,
                            uint64_t runtime_addr)
{
    size_t offset = runtime_addr - text->runtime_addr;
    uint32_t id = cache->translations->len;
    Translation translation = { .code_offset = (uint32_t)cache->emitter.size };

    if (id == MAX_BLOCKS || cache->emitter.size > STUB_CODE_BYTES - LOGGED_MAX_CODE_BYTES)
        return CODE_FULL;
    translation.block =
        logged_block_new(text->bytes + offset, text->size - offset, runtime_addr, &cache->emitter);
    if (!translation.block)
        return CODE_UNTRANSLATABLE;
    g_array_append_val(cache->translations, translation);
    g_array_append_val(page->ids, id);
    show(cache, id);
    return CODE_READY;
}

// Goes breadth first from the newest block to others in its page that are likely to run soon.
static void translate_ahead(CodeCache *cache, CachedPage *page, const PageText *text)
{
    uint32_t first = cache->translations->len - 1, end = first + BLOCKS_PER_MISS;

    for (uint32_t id = first; id < cache->translations->len; id++) {
        const LoggedBlock *block = translation_of(cache, id)->block;

        for (size_t i = 0; i < G_N_ELEMENTS(block->successors); i++) {
            uint64_t next_addr = block->successors[i];

            if (cache->translations->len < end && next_addr - text->runtime_addr < STUB_PAGE_SIZE &&
                !code_cache_entry(cache, next_addr))
                translate(cache, page, text, next_addr);
        }
    }
}

CodeResult code_cache_provide(CodeCache *cache, uint64_t runtime_addr)
{
    PageText text;

    text.runtime_addr = runtime_addr & -STUB_PAGE_SIZE;
    text.size = mirror_read_code(cache->mirror, text.runtime_addr, text.bytes, sizeof text.bytes);
    if (!text.size)
        return CODE_NOT_EXECUTABLE;
    CachedPage *page = open_page(cache, &text);

    if (code_cache_entry(cache, runtime_addr))
        return CODE_READY;
    CodeResult result = translate(cache, page, &text, runtime_addr);

    if (result == CODE_READY)
        translate_ahead(cache, page, &text);
    return result;
}

uint32_t code_cache_count(const CodeCache *cache)
{
    return cache->translations->len;
}

const LoggedBlock *code_cache_block(const CodeCache *cache, uint32_t id)
{
    bool visible =
        id < cache->translations->len && translation_of(cache, id)->epoch == cache->epoch;

    return visible ? translation_of(cache, id)->block : NULL;
}

const StubBlock *code_cache_entry(const CodeCache *cache, uint64_t runtime_addr)
{
    const StubBlock *entry = slot_for(cache, runtime_addr);

    return entry->epoch == cache->epoch ? entry : NULL;
}

uint64_t code_cache_origin(const CodeCache *cache, uint64_t block_addr, uint64_t code_addr)
{
    const StubBlock *entry = code_cache_entry(cache, block_addr);

    for (size_t i = 0; entry && i < entry->shape.step_count; i++) {
        const LoggedStep *step = &translation_of(cache, entry->id)->block->steps[i];

        if (code_addr - cache->emitter.runtime_addr - entry->code_offset < step->code_end)
            return block_addr + step->offset;
    }
    return block_addr;
}

const LoggedBlock *code_cache_overwritten(const CodeCache *cache)
{
    for (uint32_t id = 0; id < cache->translations->len; id++) {
        const LoggedBlock *block = code_cache_block(cache, id);

        if (block && mirror_differs(cache->mirror, block->runtime_addr, block->bytes, block->size))
            return block;
    }
    return NULL;
}
