#include "model/footprint.h"

#include "model/cache.h"

#include <math.h>

enum {
    RECENT_LINES = 1 << 14,
    MAX_TRACKED = 3 << 20, // lines or pages; later ones count as seen once
    MAX_RANGE_LINES = 256, // of one access
    LONG_RANGE_BYTES = 1 << 20,
    BUSY_TOUCHES = 32, // of a line in one window, before it can count as contended
    SETTLED_RECAPTURES = 5,
    RECALLED_THREADS = 16,
};

// How many distinct lines a site owns, and how many of them were seen in just one or two windows.
typedef struct {
    uint32_t distinct, once, twice;
    uint32_t windows, last_window; // that gave it new ones
    uint64_t lowest, highest;
} Census;

// A line belongs to the site that touched it first. It fits a hash table's value.
typedef union {
    struct {
        SiteId owner;
        uint32_t last_window : 30, sightings : 2;
    };
    gpointer packed;
} Mark;

typedef struct {
    GHashTable *marks; // salted line or page number to Mark
    Census *by_site;
} Population;

typedef struct {
    ThreadId threads[RECALLED_THREADS]; // plus one: those that it has passed from, as a ring
    unsigned passes;
    Touch latest, previous; // by different threads
    bool written, returned;
} Sharing;

// Spares the hash tables all but a window's first touch of a line.
typedef struct {
    uint64_t tag;
    uint32_t touches;
    bool written;
} Recent;

struct Footprints {
    Population lines, pages;
    GHashTable *sharing; // salted line number to Sharing
    bool has_shared_lines;
    uint32_t window_number;
    ThreadId thread; // of the last window
    Recent recent[RECENT_LINES];
};

Footprints *footprints_new(uint32_t site_count)
{
    Footprints *footprints = g_new0(Footprints, 1);

    footprints->lines = (Population){ g_hash_table_new(NULL, NULL), g_new0(Census, site_count) };
    footprints->pages = (Population){ g_hash_table_new(NULL, NULL), g_new0(Census, site_count) };
    footprints->sharing = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return footprints;
}

void footprints_free(Footprints *footprints)
{
    g_hash_table_unref(footprints->lines.marks);
    g_hash_table_unref(footprints->pages.marks);
    g_hash_table_unref(footprints->sharing);
    g_free(footprints->lines.by_site);
    g_free(footprints->pages.by_site);
    g_free(footprints);
}

// GLib hashes a pointer by its low half, so the salt is folded into that.
static gpointer key_of(uint64_t number, SpaceId space)
{
    return GSIZE_TO_POINTER(salted(number ^ scramble(space), space));
}

static void extend(Census *census, uint64_t number, uint32_t window_number)
{
    census->lowest = census->distinct++ ? MIN(census->lowest, number) : number;
    census->highest = MAX(census->highest, number);
    census->windows += census->last_window != window_number;
    census->last_window = window_number;
}

static void sight(Population *population, uint64_t number, SpaceId space, SiteId site,
                  uint32_t window_number)
{
    gpointer key = key_of(number, space);
    Mark mark = { .packed = g_hash_table_lookup(population->marks, key) };

    if (mark.last_window == window_number || mark.sightings == 3)
        return;
    if (!mark.sightings)
        mark.owner = site;
    mark.last_window = window_number & 0x3fffffff;
    mark.sightings++;

    Census *census = &population->by_site[mark.owner];
    if (mark.sightings == 1)
        extend(census, number, window_number);
    census->once += (uint32_t)((mark.sightings == 1) - (mark.sightings == 2));
    census->twice += (uint32_t)((mark.sightings == 2) - (mark.sightings == 3));
    if (mark.sightings > 1 || g_hash_table_size(population->marks) < MAX_TRACKED)
        g_hash_table_insert(population->marks, key, mark.packed);
}

// A line that only moves on from thread to thread, as set-up data does, is not contended.
static void note_sharing(Footprints *footprints, gpointer key, Touch touch, bool written)
{
    Sharing *sharing = g_hash_table_lookup(footprints->sharing, key);

    if (!sharing) {
        sharing = g_new(Sharing, 1);
        *sharing = (Sharing){ .latest = touch, .previous = touch };
        g_hash_table_insert(footprints->sharing, key, sharing);
    }
    if (touch.thread != sharing->latest.thread) {
        for (size_t i = 0; i < RECALLED_THREADS; i++)
            sharing->returned |= sharing->threads[i] == touch.thread + 1;
        sharing->threads[sharing->passes++ % RECALLED_THREADS] = sharing->latest.thread + 1;
        sharing->previous = sharing->latest;
    }
    sharing->latest = touch;
    sharing->written |= written;
    footprints->has_shared_lines |= sharing->returned && sharing->written;
}

static void touch_line(Footprints *footprints, const Window *window, SiteId site,
                       uint64_t runtime_addr, bool writes)
{
    uint64_t line = runtime_addr >> LINE_SHIFT, tag = salted(line, footprints->window_number);
    Recent *recent = &footprints->recent[scramble(line) % RECENT_LINES];

    if (recent->tag != tag) {
        *recent = (Recent){ .tag = tag };
        sight(&footprints->lines, line, window->space, site, footprints->window_number);
        sight(&footprints->pages, runtime_addr >> PAGE_BITS, window->space, site,
              footprints->window_number);
    }
    bool first_write = writes && !recent->written;
    recent->written |= writes;
    if (++recent->touches == BUSY_TOUCHES || (recent->touches > BUSY_TOUCHES && first_write))
        note_sharing(footprints, key_of(line, window->space),
                     (Touch){ window->thread, site, runtime_addr }, recent->written);
}

// The sandbox gets through a long rep far sooner than a program that takes page faults in it. So a
// window that starts in one may run the very steps that the last did, and is no new sample.
static bool may_repeat_the_last(const Footprints *footprints, const Window *window,
                                const Trace *trace)
{
    return footprints->window_number && window->thread == footprints->thread &&
           trace->accesses->len &&
           g_array_index(trace->accesses, Access, 0).size >= LONG_RANGE_BYTES;
}

void footprints_add(Footprints *footprints, const Window *window, const Trace *trace)
{
    const Access *access = (const Access *)trace->accesses->data;

    footprints->window_number += !may_repeat_the_last(footprints, window, trace);
    footprints->thread = window->thread;
    for (guint i = 0; i < trace->steps->len; i++) {
        Step step = g_array_index(trace->steps, Step, i);

        for (unsigned n = 0; n < step.access_count; n++, access++)
            for (uint32_t at = 0; at < MIN(access->size, MAX_RANGE_LINES * LINE_BYTES);
                 at += LINE_BYTES)
                touch_line(footprints, window, step.site, access->runtime_addr + at,
                           access->flags & ACCESS_STORE);
    }
}

// Windows on one sweep of an array seldom overlap, but they fall at random places in it, so the
// distance between the outermost gives its length.
static double extent(const Census *census)
{
    double span = (double)(census->highest - census->lowest + 1);

    return census->windows < 2
               ? INFINITY
               : fmax(span * (census->windows + 1) / (census->windows - 1), census->distinct);
}

// Chao's estimator, in its bias-corrected form. One window gives nothing to recapture.
static double recaptured(const Footprints *footprints, const Census *census)
{
    double once = footprints->window_number > 1 ? census->once : 0;

    return census->distinct + once * (once - 1) / (2 * (census->twice + 1.0));
}

static double estimate(const Footprints *footprints, const Census *census)
{
    return fmin(recaptured(footprints, census), extent(census));
}

double footprints_lines(const Footprints *footprints, SiteId site)
{
    return estimate(footprints, &footprints->lines.by_site[site]);
}

double footprints_pages(const Footprints *footprints, SiteId site)
{
    return estimate(footprints, &footprints->pages.by_site[site]);
}

bool footprints_lines_are_settled(const Footprints *footprints, SiteId site)
{
    const Census *census = &footprints->lines.by_site[site];

    return census->twice >= SETTLED_RECAPTURES || census->once < census->distinct / 10 ||
           extent(census) < recaptured(footprints, census);
}

bool footprints_has_shared_lines(const Footprints *footprints)
{
    return footprints->has_shared_lines;
}

const Touch *footprints_rival(const Footprints *footprints, SpaceId space, ThreadId thread,
                              uint64_t runtime_addr)
{
    const Sharing *sharing =
        g_hash_table_lookup(footprints->sharing, key_of(runtime_addr >> LINE_SHIFT, space));

    if (!sharing || !sharing->returned || !sharing->written)
        return NULL;
    return sharing->latest.thread == thread ? &sharing->previous : &sharing->latest;
}
