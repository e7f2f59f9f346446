#include "capture/state.h"
#include "capture/sweep.h"
#include "capture/types.h"
#include "capture/warning.h"

static Capture *capture_new(Profile *profile, bool live)
{
    Capture *capture = g_new0(Capture, 1);

    catalog_init(&capture->catalog, profile, live);
    capture->processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_free);
    capture->paces = pace_meter_new();
    capture->kernel = kernel_meter_new("/proc/kallsyms");
    capture->swept = g_array_new(false, true, sizeof(bool));
    return capture;
}

Capture *capture_new_live(Profile *profile)
{
    return capture_new(profile, true);
}

Capture *capture_new_offline(Profile *profile, const char *symfs, const char *vmlinux)
{
    Capture *capture = capture_new(profile, false);

    capture->catalog.symfs = g_strdup(symfs);
    capture->catalog.vmlinux = g_strdup(vmlinux);
    return capture;
}

void capture_set_foreign(Capture *capture)
{
    capture->catalog.foreign = true;
}

void capture_map_sources(Capture *capture, char *const *maps)
{
    sources_set_maps(capture->catalog.sources, maps);
}

// A JVM writes its names as it exits, and node holds a jitdump's back in a buffer.
static void add_late_names(const Catalog *catalog)
{
    g_autofree Module **generated = g_new0(Module *, catalog->profile->objects->len);

    for (guint i = 0; i < catalog->modules->len; i++) {
        Module *module = catalog->modules->pdata[i];

        if (module->jit && module->object != NO_ID) {
            jit_read_names(module->jit);
            generated[module->object] = module;
        }
    }
    for (SiteId id = 0; id < catalog->profile->sites->len; id++) {
        Site *site = profile_site(catalog->profile, id);

        if (generated[site->object] && site->function == NO_ID)
            site->function = module_function(generated[site->object], site->elf_addr);
    }
}

void capture_add_registers(Capture *capture, Sample sample, const Registers *registers,
                           uint64_t time_ns)
{
    if (capture->catalog.live && sample.kind == SAMPLE_SKIDDED)
        pace_meter_add(capture->paces, sample.thread,
                       profile_site(capture->catalog.profile, sample.site)->function, registers,
                       time_ns);
}

void capture_add_kernel_addr(Capture *capture, Sample sample, uint64_t kernel_addr)
{
    if (capture->catalog.live && sample.event == 0 &&
        (sample.kind == SAMPLE_SYSCALL || sample.kind == SAMPLE_FAULT))
        kernel_meter_add(capture->kernel, sample.site, kernel_addr);
}

void capture_work_ahead(Capture *capture)
{
    kernel_meter_read_ahead(capture->kernel);
}

void capture_finish(Capture *capture)
{
    kernel_meter_finish(capture->kernel, capture->catalog.profile);
    pace_meter_finish(capture->paces, capture->catalog.profile);
    if (capture->catalog.live)
        add_late_names(&capture->catalog);
    types_capture(&capture->catalog);
    warn_of_missing_code(capture->catalog.profile, capture->catalog.live);
    warn_of_unknown_instructions(capture->catalog.profile);
    for (guint i = 0; i < capture->catalog.modules->len; i++)
        module_warn_of_debug_problem(capture->catalog.modules->pdata[i]);
}

void capture_free(Capture *capture)
{
    g_hash_table_unref(capture->processes);
    g_queue_clear(&capture->exited);
    catalog_clear(&capture->catalog);
    pace_meter_free(capture->paces);
    kernel_meter_free(capture->kernel);
    g_array_unref(capture->swept);
    g_free(capture);
}

static CodePlace any_place(Capture *capture, int32_t pid, uint64_t runtime_addr)
{
    CodePlace place = capture_place(capture, pid, runtime_addr);

    if (!place.module)
        place.module = catalog_unmapped(&capture->catalog, pid == CAPTURE_KERNEL_PID);
    return place;
}

SiteId capture_site(Capture *capture, int32_t pid, uint64_t runtime_addr)
{
    CodePlace place = any_place(capture, pid, runtime_addr);

    return module_site(place.module, place.elf_addr);
}

SiteId capture_site_with_code(Capture *capture, int32_t pid, uint64_t runtime_addr,
                              const uint8_t *bytes, unsigned length)
{
    CodePlace place = any_place(capture, pid, runtime_addr);

    module_binary(place.module);
    return module_site_with_code(place.module, place.elf_addr, bytes, length);
}

static bool calls_the_kernel(const Insn *insn)
{
    return insn->op == OP_SYSCALL;
}

static bool is_system_call(const uint8_t *bytes, size_t size, unsigned bits)
{
    Insn insn;

    return insn_decode(bytes, size, bits, &insn) && calls_the_kernel(&insn) && insn.length == size;
}

SiteId capture_syscall_before(Capture *capture, int32_t pid, uint64_t runtime_addr)
{
    uint8_t bytes[SYSCALL_BYTES];
    CodePlace place = capture_place(capture, pid, runtime_addr - sizeof bytes);

    if (!place.module)
        return NO_ID;
    SiteId id = module_known_site(place.module, place.elf_addr);
    unsigned bits = place.module->description.bits;
    if (id != NO_ID) {
        const Site *site = profile_site(capture->catalog.profile, id);

        return site->length == sizeof bytes && is_system_call(site->bytes, site->length, bits)
                   ? id
                   : NO_ID;
    }
    if (module_read(place.module, place.elf_addr, bytes, sizeof bytes) < sizeof bytes ||
        !is_system_call(bytes, sizeof bytes, bits))
        return NO_ID;
    // The same two bytes may be the end of a longer instruction.
    return sweep_before(place.module, place.elf_addr + sizeof bytes, calls_the_kernel);
}

void capture_add_source(Capture *capture, SiteId site)
{
    sources_add_lines(capture->catalog.sources,
                      profile_site(capture->catalog.profile, site)->frame);
}

// Returns whether the site was marked already.
static bool mark_swept(Capture *capture, SiteId site)
{
    if (site >= capture->swept->len)
        g_array_set_size(capture->swept, site + 1);
    bool *mark = &g_array_index(capture->swept, bool, site), before = *mark;
    *mark = true;
    return before;
}

static gboolean has_object(gconstpointer module, gconstpointer object)
{
    return ((const Module *)module)->object == GPOINTER_TO_UINT(object);
}

void capture_add_function(Capture *capture, SiteId site)
{
    const Site *row = profile_site(capture->catalog.profile, site);
    guint position;

    if (mark_swept(capture, site))
        return;
    capture_add_source(capture, site);
    if (!row->length ||
        !g_ptr_array_find_with_equal_func(capture->catalog.modules, GUINT_TO_POINTER(row->object),
                                          has_object, &position))
        return;
    g_autoptr(GArray) added = sweep_function(capture->catalog.modules->pdata[position], site);
    for (guint i = 0; i < added->len; i++) {
        mark_swept(capture, g_array_index(added, SiteId, i));
        capture_add_source(capture, g_array_index(added, SiteId, i));
    }
}

void capture_add_chosen_function(Capture *capture, CaptureChooser *choose, const void *context)
{
    for (guint i = 0; i < capture->catalog.modules->len; i++) {
        Module *module = capture->catalog.modules->pdata[i];
        Binary *binary = module_binary(module);
        uint64_t elf_addr;

        if (binary && choose(context, binary, module->description.path, &elf_addr)) {
            capture_add_function(capture, module_site(module, elf_addr));
            return;
        }
    }
}

// A binary's data moves with its code, so the code's mapping also places .bss.
static bool find_variable(Capture *capture, CodeMapping *mapping, uint64_t runtime_addr,
                          Symbol *variable)
{
    if (!mapping->module)
        return false;
    if (!mapping->placed)
        catalog_place(&capture->catalog, mapping);

    uint64_t elf_addr = runtime_addr - mapping->bias;
    return mapping->module->binary && binary_holds(mapping->module->binary, elf_addr) &&
           module_binary(mapping->module) &&
           symbols_variable(binary_symbols(mapping->module->binary), elf_addr, variable);
}

void capture_add_variable(Capture *capture, int32_t pid, uint64_t runtime_addr)
{
    const Process *process = capture_process(capture, pid);
    Symbol variable;

    for (guint i = 0; i < process->layout->mappings->len; i++) {
        CodeMapping *mapping = &g_array_index(process->layout->mappings, CodeMapping, i);

        if (find_variable(capture, mapping, runtime_addr, &variable)) {
            uint64_t start = variable.elf_addr + mapping->bias;

            profile_add_region(capture->catalog.profile,
                               (Region){ process->space, start, start + variable.size,
                                         REGION_VARIABLE, variable.name, false });
            return;
        }
    }
}
