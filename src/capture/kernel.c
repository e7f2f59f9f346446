#include "capture/kernel.h"

#include "base/compare.h"

// Below these, no finding would be large enough to show its functions.
#define LEAST_SHARE 0.03
#define LEAST_SAMPLES 20
// A run with so many has lasted long enough to read the symbols on the side, and not at its end.
#define EARLY_SAMPLES 100
// Later samples are left out. The commonest functions are clear long before.
#define MOST_HITS (1 << 20)

typedef struct {
    uint64_t kernel_addr;
    SiteId site;
    // The nearest symbol that lies at or below this hit, and above the one before it.
    uint64_t symbol_addr;
    const char *name;
} KernelHit;

struct KernelMeter {
    const char *symbols_path;
    GArray *hits;
    char *symbols; // the file's text, once it has been read
};

KernelMeter *kernel_meter_new(const char *symbols_path)
{
    KernelMeter *meter = g_new(KernelMeter, 1);

    *meter = (KernelMeter){ symbols_path, .hits = g_array_new(false, false, sizeof(KernelHit)) };
    return meter;
}

void kernel_meter_free(KernelMeter *meter)
{
    g_array_unref(meter->hits);
    g_free(meter->symbols);
    g_free(meter);
}

static bool read_symbols(KernelMeter *meter)
{
    return meter->symbols || g_file_get_contents(meter->symbols_path, &meter->symbols, NULL, NULL);
}

void kernel_meter_add(KernelMeter *meter, SiteId site, uint64_t kernel_addr)
{
    if (meter->hits->len < MOST_HITS)
        g_array_append_vals(meter->hits, &(KernelHit){ .kernel_addr = kernel_addr, .site = site },
                            1);
}

void kernel_meter_read_ahead(KernelMeter *meter)
{
    if (meter->hits->len >= EARLY_SAMPLES)
        read_symbols(meter);
}

static int by_kernel_addr(const void *a, const void *b)
{
    return compare_ids(((const KernelHit *)a)->kernel_addr, ((const KernelHit *)b)->kernel_addr);
}

static int by_site_and_name(const void *a, const void *b)
{
    const KernelHit *one = a, *other = b;

    return one->site != other->site ? compare_ids(one->site, other->site)
                                    : g_strcmp0(one->name, other->name);
}

// NULL if all the hits lie below the address.
static KernelHit *first_hit_from(GArray *hits, uint64_t kernel_addr)
{
    guint low = 0, high = hits->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (g_array_index(hits, KernelHit, middle).kernel_addr < kernel_addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low < hits->len ? &g_array_index(hits, KernelHit, low) : NULL;
}

// A line is "ffffffff81000000 T name", and may end in "\t[module]". Modules come in no order.
static void offer_symbol(GArray *hits, char *line, GStringChunk *names)
{
    char *rest;
    uint64_t addr = g_ascii_strtoull(line, &rest, 16);
    KernelHit *hit = addr && strlen(rest) > strlen(" T ") ? first_hit_from(hits, addr) : NULL;

    if (!hit || addr <= hit->symbol_addr)
        return;
    char *name = rest + strlen(" T ");

    hit->symbol_addr = addr;
    hit->name = strchr("tTwW", rest[1])
                    ? g_string_chunk_insert_len(names, name, (gssize)strcspn(name, "\t"))
                    : NULL;
}

static void name_hits(GArray *hits, char *symbols, GStringChunk *names)
{
    g_array_sort(hits, by_kernel_addr);
    while (symbols)
        offer_symbol(hits, strsep(&symbols, "\n"), names);
    for (KernelHit *hit = (KernelHit *)hits->data + 1; hit < (KernelHit *)hits->data + hits->len;
         hit++)
        if (!hit->symbol_addr)
            hit->name = hit[-1].name;
}

static void add_rows(GArray *hits, Profile *profile)
{
    const KernelHit *all = (const KernelHit *)hits->data;

    g_array_sort(hits, by_site_and_name);
    for (guint first = 0, end = 0; first < hits->len; first = end) {
        while (end < hits->len && by_site_and_name(&all[first], &all[end]) == 0)
            end++;
        if (all[first].name)
            profile_add_kernel_samples(
                profile, (KernelSamples){ all[first].site, all[first].name, end - first });
    }
}

void kernel_meter_finish(KernelMeter *meter, Profile *profile)
{
    guint count = meter->hits->len;
    bool matters =
        count >= LEAST_SAMPLES &&
        count >= MIN(LEAST_SHARE * (double)profile_event(profile, 0)->samples, MOST_HITS);

    if (!matters || !read_symbols(meter))
        return;
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    g_autofree char *symbols = g_steal_pointer(&meter->symbols);

    name_hits(meter->hits, symbols, names);
    add_rows(meter->hits, profile);
    g_array_set_size(meter->hits, 0);
}
