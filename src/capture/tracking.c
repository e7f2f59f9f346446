// Follows what each process maps, through forks and execs.
#include "base/clock.h"
#include "base/units.h"
#include "capture/moved.h"
#include "capture/state.h"

#include <sys/mman.h>

#define SEARCH_INTERVAL_NS (20 * NS_PER_MS)

// So many exited processes are remembered, for their late samples.
enum { MAX_EXITED = 1024 };

static Process *find_process(Capture *capture, int32_t pid)
{
    return g_hash_table_lookup(capture->processes, GINT_TO_POINTER(pid));
}

static Process *start_process(Capture *capture, int32_t pid, Layout *layout, FileRoot root)
{
    Process *process = process_new(pid, capture->space_count++, layout, root);
    Process *before = find_process(capture, pid);

    if (before)
        process_end(before);
    g_hash_table_insert(capture->processes, GINT_TO_POINTER(pid), process);
    return process;
}

Process *capture_process(Capture *capture, int32_t pid)
{
    Process *process = find_process(capture, pid);

    return process
               ? process
               : start_process(capture, pid, layout_new(&capture->mapping_count), (FileRoot){ 0 });
}

void capture_fork(Capture *capture, int32_t parent_pid, int32_t child_pid)
{
    const Process *parent = capture_process(capture, parent_pid);

    start_process(capture, child_pid, layout_share(parent->layout), parent->root);
}

void capture_exec(Capture *capture, int32_t pid)
{
    start_process(capture, pid, layout_new(&capture->mapping_count),
                  capture_process(capture, pid)->root);
}

static void forget_oldest_exited(Capture *capture)
{
    const Process *process =
        g_hash_table_lookup(capture->processes, g_queue_pop_head(&capture->exited));

    if (process && process->exited)
        g_hash_table_remove(capture->processes, GINT_TO_POINTER(process->pid));
}

void capture_exit(Capture *capture, int32_t pid)
{
    process_end(capture_process(capture, pid));
    g_queue_push_tail(&capture->exited, GINT_TO_POINTER(pid));
    if (capture->exited.length > MAX_EXITED)
        forget_oldest_exited(capture);
}

SpaceId capture_space(Capture *capture, int32_t pid)
{
    return capture_process(capture, pid)->space;
}

static void set_layout(Capture *capture, Process *process, const Mapping *mapping,
                       const CodeMapping *code)
{
    if (!layout_set(&process->layout, mapping->start, mapping->end, code))
        profile_warn(capture->catalog.profile,
                     "There are more code mappings than the limit of %s in a process or %s in all, "
                     "so later samples may be placed wrongly or not at all.",
                     units_count(LAYOUT_MAX_MAPPINGS).text,
                     units_count(LAYOUT_MAX_TOTAL_MAPPINGS).text);
}

void capture_map(Capture *capture, int32_t pid, const Mapping *mapping)
{
    Process *process = capture_process(capture, pid);
    bool is_code = mapping->executable || pid == CAPTURE_KERNEL_PID;
    CodeMapping code = { .start = mapping->start,
                         .end = mapping->end,
                         .file_base = mapping->start - mapping->file_offset,
                         .inode = mapping->inode };

    if (code.start >= code.end)
        return;
    if (is_code)
        code.module = catalog_module(&capture->catalog, process, mapping);
    if (code.module || !(is_code || catalog_is_anonymous(mapping->path)) ||
        !moved_from_layout(&capture->catalog, process, mapping))
        set_layout(capture, process, mapping, is_code ? &code : NULL);
}

// perf's records may give a build id in place of the inode.
static bool is_known(const Process *process, const MapsEntry *entry)
{
    const CodeMapping *known = layout_find(process->layout, entry->start);

    return known && known->end >= entry->end && known->module &&
           known->file_base == entry->start - entry->file_offset &&
           (known->inode == entry->inode ||
            (!known->inode && g_str_equal(known->module->file_path, entry->path)));
}

static Mapping mapping_of(const MapsEntry *entry)
{
    return (Mapping){ .start = entry->start,
                      .end = entry->end,
                      .file_offset = entry->file_offset,
                      .path = entry->path,
                      .inode = entry->inode,
                      .executable = entry->prot & PROT_EXEC };
}

// Where the process moved its code before we looked, only the rest of the binary shows whose it is.
static bool map_moved_code(Capture *capture, Process *process, const Maps *maps, size_t index)
{
    Mapping anonymous = mapping_of(&maps->entries[index]);
    CodeMapping code;

    if (!catalog_is_anonymous(anonymous.path) || layout_find(process->layout, anonymous.start))
        return false;
    while (index + 1 < maps->count && catalog_is_anonymous(maps->entries[index].path))
        index++;
    Mapping neighbour = mapping_of(&maps->entries[index]);
    if (!moved_from_neighbour(&capture->catalog, process, &anonymous, &neighbour, &code))
        return false;
    set_layout(capture, process, &anonymous, &code);
    return true;
}

static void map_entry(Capture *capture, Process *process, const Maps *maps, size_t index)
{
    Mapping mapping = mapping_of(&maps->entries[index]);

    if (mapping.executable && !is_known(process, &maps->entries[index]) &&
        !map_moved_code(capture, process, maps, index))
        capture_map(capture, process->pid, &mapping);
}

// Mappings that have gone are kept, for the samples that are still on their way.
void capture_add_maps(Capture *capture, int32_t pid, const Maps *maps)
{
    Process *process = capture_process(capture, pid);

    for (size_t i = 0; i < maps->count; i++)
        map_entry(capture, process, maps, i);
}

void capture_read_maps(Capture *capture, int32_t pid)
{
    g_autoptr(Maps) maps = maps_read(pid, MAPS_PLAIN, NULL);

    if (maps)
        capture_add_maps(capture, pid, maps);
}

// Other known mappings stay: /proc may be ahead of the samples that are being placed.
static void search_maps(Capture *capture, Process *process, uint64_t runtime_addr)
{
    g_autoptr(Maps) maps = maps_read(process->pid, MAPS_PLAIN, NULL);

    for (size_t i = 0; maps && i < maps->count; i++) {
        const MapsEntry *entry = &maps->entries[i];

        if (!layout_find(process->layout, entry->start) ||
            (entry->start <= runtime_addr && runtime_addr < entry->end))
            map_entry(capture, process, maps, i);
    }
    if (!layout_find(process->layout, runtime_addr))
        process->next_search_ns = clock_now_ns() + SEARCH_INTERVAL_NS;
}

CodePlace capture_known_place(Capture *capture, int32_t pid, uint64_t runtime_addr)
{
    Process *process = capture_process(capture, pid);
    CodeMapping *mapping = layout_find(process->layout, runtime_addr);

    if (!mapping)
        mapping = layout_find(capture_process(capture, CAPTURE_KERNEL_PID)->layout, runtime_addr);
    if (!mapping)
        return (CodePlace){ NULL, runtime_addr };
    if (!mapping->module)
        return (CodePlace){ catalog_generated(&capture->catalog, process), runtime_addr };
    if (!mapping->placed)
        catalog_place(&capture->catalog, mapping);
    return (CodePlace){ mapping->module, runtime_addr - mapping->bias };
}

CodePlace capture_place(Capture *capture, int32_t pid, uint64_t runtime_addr)
{
    CodePlace place = capture_known_place(capture, pid, runtime_addr);

    if (place.module || !capture->catalog.live || pid <= 0 || (int64_t)runtime_addr <= 0)
        return place;
    Process *process = capture_process(capture, pid);
    if (!process->exited && clock_now_ns() >= process->next_search_ns)
        search_maps(capture, process, runtime_addr);
    return capture_known_place(capture, pid, runtime_addr);
}

bool capture_is_mapped(Capture *capture, int32_t pid, uint64_t runtime_addr)
{
    return capture_place(capture, pid, runtime_addr).module;
}
