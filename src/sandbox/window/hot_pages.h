// The writable pages that recent windows used, which the next is likely to write.
//
// One system call copies them all while the thread is stopped, which takes a tenth of the time that
// faulting them in one by one would.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct HotPages HotPages;

HotPages *hot_pages_new(void);
void hot_pages_free(HotPages *hot);

// A window has used the page. `written` says that it is known to have stored to it.
void hot_pages_note(HotPages *hot, uint64_t page_addr, bool written);
// Copies the likeliest pages from the thread, in place of the last copies.
void hot_pages_save(HotPages *hot, pid_t tid);
// The page's saved contents, or NULL.
const uint8_t *hot_pages_find(const HotPages *hot, uint64_t page_addr);
