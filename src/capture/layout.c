#include "capture/layout.h"

Layout *layout_new(size_t *total)
{
    Layout *layout = g_new(Layout, 1);

    *layout = (Layout){ g_array_new(false, false, sizeof(CodeMapping)), 1, total };
    return layout;
}

Layout *layout_share(Layout *layout)
{
    layout->users++;
    return layout;
}

void layout_release(Layout *layout)
{
    if (--layout->users)
        return;
    *layout->total -= layout->mappings->len;
    g_array_unref(layout->mappings);
    g_free(layout);
}

static Layout *unshare_layout(Layout *shared)
{
    Layout *own = layout_new(shared->total);

    g_array_append_vals(own->mappings, shared->mappings->data, shared->mappings->len);
    *own->total += own->mappings->len;
    layout_release(shared);
    return own;
}

static CodeMapping *mapping_at(const Layout *layout, guint position)
{
    return &g_array_index(layout->mappings, CodeMapping, position);
}

// The position of the first mapping that ends after the address.
static guint first_reaching(const Layout *layout, uint64_t runtime_addr)
{
    guint low = 0, high = layout->mappings->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (mapping_at(layout, middle)->end <= runtime_addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static CodeMapping *first_overlapping(const Layout *layout, uint64_t first, uint64_t last)
{
    guint position = first_reaching(layout, first);

    if (position == layout->mappings->len || mapping_at(layout, position)->start > last)
        return NULL;
    return mapping_at(layout, position);
}

CodeMapping *layout_find(const Layout *layout, uint64_t runtime_addr)
{
    return first_overlapping(layout, runtime_addr, runtime_addr);
}

// Makes the address a boundary, and returns the position of the first mapping from there on.
static guint split_at(Layout *layout, uint64_t runtime_addr)
{
    guint position = first_reaching(layout, runtime_addr);

    if (position == layout->mappings->len || mapping_at(layout, position)->start >= runtime_addr)
        return position;
    CodeMapping tail = *mapping_at(layout, position);
    tail.start = mapping_at(layout, position)->end = runtime_addr;
    g_array_insert_val(layout->mappings, position + 1, tail);
    return position + 1;
}

// Compilers keep changing the protection of pages within their area.
static bool changes_nothing(const Layout *layout, uint64_t start, uint64_t end,
                            const CodeMapping *mapping)
{
    const CodeMapping *old = first_overlapping(layout, start, end - 1);

    if (!mapping)
        return !old;
    return old && !old->module && !mapping->module && old->start <= start && old->end >= end;
}

bool layout_set(Layout **layout, uint64_t start, uint64_t end, const CodeMapping *mapping)
{
    guint count = (*layout)->mappings->len;

    if (changes_nothing(*layout, start, end, mapping))
        return true;
    if (count >= LAYOUT_MAX_MAPPINGS || *(*layout)->total >= LAYOUT_MAX_TOTAL_MAPPINGS)
        return false;

    Layout *own = *layout = (*layout)->users > 1 ? unshare_layout(*layout) : *layout;
    guint first = split_at(own, start), after = split_at(own, end);
    g_array_remove_range(own->mappings, first, after - first);
    if (mapping)
        g_array_insert_vals(own->mappings, first, mapping, 1);
    *own->total = *own->total - count + own->mappings->len;
    return true;
}
