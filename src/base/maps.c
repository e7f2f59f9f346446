#include "base/maps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// What smaps has said so far about one mapping.
typedef struct {
    uint64_t resident_kb, huge_kb;
} Usage;

static bool parse_entry(const char *line, MapsEntry *entry)
{
    char mode[5];
    int path_at = 0;

    // Field names in smaps start with a capital, and addresses never do.
    if (g_ascii_isupper(*line) ||
        sscanf(line, "%lx-%lx %4c %lx %x:%x %lu %n", &entry->start, &entry->end, mode,
               &entry->file_offset, &entry->device_major, &entry->device_minor, &entry->inode,
               &path_at) != 7)
        return false;
    entry->prot = (mode[0] == 'r' ? PROT_READ : 0) | (mode[1] == 'w' ? PROT_WRITE : 0) |
                  (mode[2] == 'x' ? PROT_EXEC : 0);
    entry->shared = mode[3] == 's';
    entry->path = line + path_at;
    return true;
}

static void parse_usage(const char *line, Usage *usage)
{
    const char *colon = strchr(line, ':');
    uint64_t kb = colon ? strtoull(colon + 1, NULL, 10) : 0;

    if (g_str_has_prefix(line, "Rss:"))
        usage->resident_kb = kb;
    else if (g_str_has_prefix(line, "AnonHugePages:") || strstr(line, "PmdMapped:") ||
             strstr(line, "_Hugetlb:"))
        usage->huge_kb += kb;
}

Maps *maps_parse(char *text)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(MapsEntry));
    Maps *maps = g_atomic_rc_box_new0(Maps);
    Usage usage = { 0 };

    maps->text = text;
    for (char *line; (line = strsep(&text, "\n"));) {
        MapsEntry entry = { 0 };

        if (parse_entry(line, &entry)) {
            g_array_append_val(entries, entry);
            usage = (Usage){ 0 };
        } else if (entries->len) {
            parse_usage(line, &usage);
            g_array_index(entries, MapsEntry, entries->len - 1).huge_pages =
                2 * usage.huge_kb > usage.resident_kb;
        }
    }
    maps->count = entries->len;
    maps->entries = (MapsEntry *)g_array_free(entries, FALSE);
    return maps;
}

Maps *maps_read(pid_t pid, MapsDetail detail, GError **error)
{
    g_autofree char *path =
        g_strdup_printf("/proc/%d/%s", pid, detail == MAPS_HUGE_PAGES ? "smaps" : "maps");
    char *text;

    return g_file_get_contents(path, &text, NULL, error) ? maps_parse(text) : NULL;
}

Maps *maps_ref(Maps *maps)
{
    return g_atomic_rc_box_acquire(maps);
}

static void clear(gpointer data)
{
    Maps *maps = data;

    g_free(maps->entries);
    g_free(maps->text);
}

void maps_free(Maps *maps)
{
    if (maps)
        g_atomic_rc_box_release_full(maps, clear);
}

static int compare_address(const void *key, const void *element)
{
    uint64_t runtime_addr = *(const uint64_t *)key;
    const MapsEntry *entry = element;

    return runtime_addr < entry->start ? -1 : runtime_addr >= entry->end;
}

const MapsEntry *maps_find(const Maps *maps, uint64_t runtime_addr)
{
    if (!maps->count)
        return NULL;
    return bsearch(&runtime_addr, maps->entries, maps->count, sizeof(MapsEntry), compare_address);
}
