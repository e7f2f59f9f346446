#include "sandbox/window/hot_pages.h"

#include "sandbox/protocol.h"

#include <glib.h>
#include <sys/uio.h>

// Copying these takes about a quarter of a millisecond.
#define SLOT_BITS 8
#define SLOTS (1 << SLOT_BITS)
// A slot's page gains credit when it is used, and loses it to other pages that want the slot. So
// a sweep over fresh memory does not push out the stack and the allocator's state.
#define CREDIT_FOR_USE 2
#define MOST_CREDIT 16

typedef struct {
    uint64_t page_addr, saved_addr; // 0 for none
    unsigned credit;
} HotSlot;

struct HotPages {
    HotSlot slots[SLOTS];
    uint8_t copies[SLOTS][STUB_PAGE_SIZE];
};

HotPages *hot_pages_new(void)
{
    HotPages *hot = g_new(HotPages, 1);

    explicit_bzero(hot, sizeof *hot); // unlike calloc(), allocates it now and not during a pause
    return hot;
}

void hot_pages_free(HotPages *hot)
{
    g_free(hot);
}

static size_t slot_index(uint64_t page_addr)
{
    return page_addr / STUB_PAGE_SIZE * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
}

void hot_pages_note(HotPages *hot, uint64_t page_addr, bool written)
{
    HotSlot *slot = &hot->slots[slot_index(page_addr)];

    if (slot->page_addr != page_addr && slot->credit && !written) {
        slot->credit--;
        return;
    }
    slot->page_addr = page_addr;
    slot->credit = written ? MOST_CREDIT : MIN(slot->credit + CREDIT_FOR_USE, MOST_CREDIT);
}

// Reads slots from `first` on, as far as a page that cannot be read, which it forgets. Returns the
// slot to go on from.
static size_t save_from(HotPages *hot, pid_t tid, size_t first)
{
    struct iovec ours[SLOTS], theirs[SLOTS];
    size_t count = 0;

    for (size_t i = first; i < SLOTS; i++) {
        if (hot->slots[i].page_addr) {
            ours[count] = (struct iovec){ hot->copies[i], STUB_PAGE_SIZE };
            theirs[count++] = (struct iovec){ (void *)hot->slots[i].page_addr, STUB_PAGE_SIZE };
        }
    }

    ssize_t bytes = count ? process_vm_readv(tid, ours, count, theirs, count, 0) : 0;
    size_t saved = bytes > 0 ? (size_t)bytes / STUB_PAGE_SIZE : 0;
    if (saved >= count)
        return SLOTS;

    size_t failed = slot_index((uintptr_t)theirs[saved].iov_base);
    hot->slots[failed] = (HotSlot){ 0 };
    return failed + 1;
}

void hot_pages_save(HotPages *hot, pid_t tid)
{
    for (size_t next = 0; next < SLOTS;)
        next = save_from(hot, tid, next);
    for (size_t i = 0; i < SLOTS; i++)
        hot->slots[i].saved_addr = hot->slots[i].page_addr;
}

const uint8_t *hot_pages_find(const HotPages *hot, uint64_t page_addr)
{
    size_t index = slot_index(page_addr);

    return page_addr && hot->slots[index].saved_addr == page_addr ? hot->copies[index] : NULL;
}
