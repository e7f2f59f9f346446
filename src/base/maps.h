// A snapshot of a live process's mappings, from /proc/PID/maps or smaps.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t start, end; // runtime addresses
    uint64_t file_offset;
    uint64_t inode; // 0 if no file is behind it
    uint32_t device_major, device_minor;
    int prot; // PROT_READ, PROT_WRITE and PROT_EXEC
    bool shared;
    bool huge_pages;  // they hold most of its resident memory; only with MAPS_HUGE_PAGES
    const char *path; // as the process sees it, or "[heap]" and the like; "" if anonymous
} MapsEntry;

typedef struct {
    MapsEntry *entries; // by address
    size_t count;
    char *text; // holds the paths
} Maps;

typedef enum {
    MAPS_PLAIN,
    MAPS_HUGE_PAGES, // slow: the kernel walks the page tables, some milliseconds for each GiB
} MapsDetail;

// `pid` may be any thread's id, which still works once the main thread has ended.
Maps *maps_read(pid_t pid, MapsDetail detail, GError **error);
// Takes over `text`, the contents of either file. Lines of no known form are passed over.
Maps *maps_parse(char *text);
// Shares the maps, which last until each holder has called maps_free().
Maps *maps_ref(Maps *maps);
void maps_free(Maps *maps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Maps, maps_free)

// NULL if nothing is mapped there.
const MapsEntry *maps_find(const Maps *maps, uint64_t runtime_addr);
