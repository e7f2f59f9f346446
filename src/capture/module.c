#include "capture/module.h"

#include "base/clock.h"

#define CHECK_INTERVAL_NS (NS_PER_MS / 2)

Module *module_new(Profile *profile, Sources *sources, Object description)
{
    Module *module = g_new(Module, 1);

    *module = (Module){
        .profile = profile,
        .sources = sources,
        .description = description,
        .object = NO_ID,
        .functions = g_hash_table_new(NULL, NULL),
        .files = g_hash_table_new(NULL, NULL),
        .calls = g_hash_table_new(NULL, NULL),
    };
    return module;
}

void module_free(Module *module)
{
    g_clear_pointer(&module->binary, binary_free);
    g_clear_pointer(&module->jit, jit_free);
    g_hash_table_unref(module->functions);
    g_hash_table_unref(module->files);
    g_hash_table_unref(module->calls);
    g_free(module->file_path);
    g_free(module);
}

void module_set_binary(Module *module, Binary *binary)
{
    module->binary = binary;
    module->description.build_id = profile_intern(module->profile, binary_build_id(binary));
    module->description.bits = binary_bits(binary);
    if (!binary_is_x86(binary))
        module->description.problem = PROBLEM_FOREIGN;
}

void module_set_place(Module *module, FileRoot root, const char *path)
{
    module->root = root;
    g_free(module->file_path);
    module->file_path = g_strdup(path);
}

static void set_problem(Module *module, const char *problem)
{
    module->description.problem = problem;
    if (module->object != NO_ID)
        profile_object(module->profile, module->object)->problem =
            profile_intern(module->profile, problem);
}

// Asking takes a system call, so a burst of work asks once.
static bool is_overwritten(Module *module)
{
    uint64_t now_ns = clock_now_ns();

    if (now_ns < module->next_check_ns)
        return false;
    module->next_check_ns = now_ns + CHECK_INTERVAL_NS;
    return !binary_is_intact(module->binary);
}

Binary *module_binary(Module *module)
{
    if (module->binary && is_overwritten(module)) {
        g_clear_pointer(&module->binary, binary_free);
        set_problem(module, PROBLEM_CHANGED);
    }
    if (module->binary && !module->has_debug) {
        binary_find_debug(module->binary, &module->root, module->file_path);
        module->has_debug = true;
    }
    return module->binary;
}

void module_warn_of_debug_problem(const Module *module)
{
    static const char *const reasons[] = {
        [DEBUG_ZSTD] = "is compressed with zstd, which this build's elfutils cannot read. Build it "
                       "with -gz=zlib, or unpack it with `objcopy --decompress-debug-sections`",
        [DEBUG_DAMAGED] = "is damaged, or in a form that this build's elfutils cannot read",
        [DEBUG_NO_SHARED_FILE] =
            "needs the shared file that its .gnu_debugaltlink names, which was not found",
    };
    DebugProblem problem = module->binary ? binary_debug_problem(module->binary) : DEBUG_FINE;

    if (problem && module->object != NO_ID)
        profile_warn(module->profile, "%s has no source lines, because its debug information %s.",
                     module->description.path, reasons[problem]);
}

size_t module_read(Module *module, uint64_t elf_addr, uint8_t *bytes, size_t size)
{
    const Binary *binary = module_binary(module);

    if (module->description.problem)
        return 0;
    if (module->jit)
        return jit_read(module->jit, elf_addr, bytes, size);
    return binary ? binary_read(binary, elf_addr, bytes, size) : 0;
}

static ObjectId object_of(Module *module)
{
    if (module->object == NO_ID)
        module->object = profile_add_object(module->profile, module->description);
    return module->object;
}

static bool find_function(Module *module, uint64_t elf_addr, Symbol *symbol)
{
    if (module->jit)
        return jit_function(module->jit, elf_addr, symbol);
    return module->binary && symbols_function(binary_symbols(module->binary), elf_addr, symbol);
}

// Only generated code is ever replaced.
static bool is_replaced(Module *module, FunctionId id, const Symbol *symbol)
{
    const Function *function = profile_function(module->profile, id);

    return module->jit && (function->size != symbol->size ||
                           function->name != profile_intern(module->profile, symbol->name));
}

FunctionId module_function(Module *module, uint64_t elf_addr)
{
    Symbol symbol;

    if (!find_function(module, elf_addr, &symbol))
        return NO_ID;
    gpointer key = GSIZE_TO_POINTER(symbol.elf_addr);
    FunctionId id = GPOINTER_TO_UINT(g_hash_table_lookup(module->functions, key)) - 1;
    if (id == NO_ID || is_replaced(module, id, &symbol)) {
        id = profile_add_function(module->profile, (Function){ object_of(module), symbol.elf_addr,
                                                               symbol.size, symbol.name });
        g_hash_table_insert(module->functions, key, GUINT_TO_POINTER(id + 1));
    }
    return id;
}

static FileId file_of(Module *module, const char *path, uint64_t elf_addr)
{
    FileId id = GPOINTER_TO_UINT(g_hash_table_lookup(module->files, path)) - 1;

    if (path && id == NO_ID) {
        id = sources_add_file(module->sources, path,
                              (SourceOrigin){ module->binary, elf_addr, module->root });
        g_hash_table_insert(module->files, (gpointer)path, GUINT_TO_POINTER(id + 1));
    }
    return id;
}

// The symbol is the public name (malloc, not __libc_malloc) and has a C++ function's scope, but
// for a compiler's clone (probe.isra.0) the source's name is the better one.
static const char *outermost_name(const char *in_source, const char *symbol)
{
    bool is_clone = in_source && symbol && g_str_has_prefix(symbol, in_source) &&
                    symbol[strlen(in_source)] == '.';

    return is_clone || !symbol ? in_source : symbol;
}

static FrameId frame_at(Module *module, uint64_t elf_addr, FunctionId function)
{
    SourcePlace places[LINES_MAX_PLACES];
    size_t count = module->binary ? lines_find(binary_lines(module->binary), elf_addr, places) : 0;
    FrameId frame = NO_ID;

    if (count && function != NO_ID)
        places[count - 1].function = outermost_name(
            places[count - 1].function, profile_function(module->profile, function)->name);
    while (count--) {
        FileId file = file_of(module, places[count].path, elf_addr);

        frame = profile_add_frame(
            module->profile, (Frame){ places[count].function, file, places[count].line, frame });
    }
    return frame;
}

static SiteId add_site(Module *module, uint64_t elf_addr, const uint8_t *bytes, unsigned length)
{
    Site site = { .elf_addr = elf_addr, .object = object_of(module), .length = (uint8_t)length };

    memcpy(site.bytes, bytes, length);
    site.function = module_function(module, elf_addr);
    site.frame = frame_at(module, elf_addr, site.function);
    return profile_add_site(module->profile, site);
}

SiteId module_known_site(const Module *module, uint64_t elf_addr)
{
    return module->object == NO_ID ? NO_ID
                                   : profile_find_site(module->profile, module->object, elf_addr);
}

// New generated code can have the same instruction at the same address as the code before it.
static bool is_current(Module *module, SiteId id, const uint8_t *bytes, unsigned length)
{
    const Site *site = profile_site(module->profile, id);

    if (site->length != length || memcmp(site->bytes, bytes, length) != 0)
        return false;
    return !module->jit || site->function == NO_ID ||
           site->function == module_function(module, site->elf_addr);
}

SiteId module_site_with_code(Module *module, uint64_t elf_addr, const uint8_t *bytes,
                             unsigned length)
{
    SiteId id = module_known_site(module, elf_addr);

    if (id != NO_ID && (!length || is_current(module, id, bytes, length)))
        return id;
    return add_site(module, elf_addr, bytes, length);
}

SiteId module_site(Module *module, uint64_t elf_addr)
{
    SiteId id = module->jit ? NO_ID : module_known_site(module, elf_addr);
    uint8_t bytes[INSN_MAX_BYTES];

    if (id != NO_ID)
        return id;
    size_t size = module_read(module, elf_addr, bytes, sizeof bytes);
    return module_site_with_code(module, elf_addr, bytes,
                                 insn_likely_length(bytes, size, module->description.bits));
}
