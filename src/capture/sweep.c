#include "capture/sweep.h"

// How far to look on each side of a site, in bytes.
enum {
    REACH_IN_FUNCTION = 96 << 10,
    REACH_IN_HUGE_FUNCTION = 4 << 10,
    REACH_UNBOUNDED = 256,
    REACH_WHEN_FULL = 64,
};
// Past this many sites, the Profile gets only a sample's neighbours.
enum { MANY_SITES = 400000 };
// Decoding from a guessed start falls into step with the real instructions within so many bytes.
enum { SETTLING_BYTES = 32 };

typedef struct {
    uint64_t start, end; // ELF addresses
    bool exact;          // an instruction is known to begin at `start`
} SweptSpan;

typedef struct {
    uint8_t *bytes;
    uint8_t *lengths; // of the instruction at each offset, once it has been decoded
    size_t size;
    uint64_t elf_addr;
    unsigned bits;
} Code;

static void code_clear(Code *code)
{
    g_free(code->bytes);
    g_free(code->lengths);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Code, code_clear)

static SweptSpan span_around(const Profile *profile, FunctionId id, uint64_t elf_addr,
                             uint64_t reach)
{
    SweptSpan span = { elf_addr - MIN(elf_addr, reach), elf_addr + MIN(reach, ~elf_addr), false };

    if (id == NO_ID)
        return span;
    const Function *function = profile_function(profile, id);
    return (SweptSpan){ MAX(span.start, function->elf_addr),
                        MIN(span.end, function->elf_addr + function->size),
                        function->elf_addr >= span.start };
}

// A guessed start may lie before the mapping, so it moves closer until `elf_addr` is reached.
static Code read_code(Module *module, SweptSpan span, uint64_t elf_addr)
{
    Code code = { g_malloc(span.end - span.start), g_malloc0(span.end - span.start), 0, span.start,
                  module->description.bits };

    for (;; code.elf_addr += (elf_addr - code.elf_addr + 1) / 2) {
        code.size = module_read(module, code.elf_addr, code.bytes, span.end - code.elf_addr);
        if (code.elf_addr + code.size > elf_addr || code.elf_addr == elf_addr)
            return code;
    }
}

static unsigned length_at(const Code *code, size_t offset)
{
    if (!code->lengths[offset])
        code->lengths[offset] =
            (uint8_t)insn_likely_length(code->bytes + offset, code->size - offset, code->bits);
    return code->lengths[offset];
}

// The earliest offset from which valid instructions lead exactly to `goal`; at worst `goal`.
static size_t run_leading_to(const Code *code, size_t goal, bool exact)
{
    size_t start = 0, at = 0;

    while (at < goal) {
        unsigned length = length_at(code, at);

        if (length && at + length <= goal) {
            at += length;
        } else {
            // The run was data. After stepping over the goal, try again from just before it.
            start = at = length ? MAX(start + 1, goal - MIN(goal, SETTLING_BYTES)) : at + 1;
            exact = false;
        }
    }
    for (at = start;
         !exact && at < MIN(goal, start + SETTLING_BYTES) && at + length_at(code, at) < goal;)
        at += length_at(code, at);
    return at;
}

static uint64_t reach_of(const Profile *profile, FunctionId function)
{
    if (profile->sites->len > MANY_SITES)
        return REACH_WHEN_FULL;
    if (function == NO_ID)
        return REACH_UNBOUNDED;
    return profile_function(profile, function)->size <= REACH_IN_FUNCTION ? REACH_IN_FUNCTION
                                                                          : REACH_IN_HUGE_FUNCTION;
}

GArray *sweep_function(Module *module, SiteId id)
{
    GArray *ids = g_array_new(false, false, sizeof(SiteId));
    Site site = *profile_site(module->profile, id);
    SweptSpan span = span_around(module->profile, site.function, site.elf_addr,
                                 reach_of(module->profile, site.function));
    g_auto(Code) code = read_code(module, span, site.elf_addr);
    size_t goal = site.elf_addr - code.elf_addr;
    size_t at = goal < code.size ? run_leading_to(&code, goal, span.exact) : code.size;

    for (unsigned length; at < code.size && (length = length_at(&code, at)); at += length) {
        id = module_site_with_code(module, code.elf_addr + at, code.bytes + at, length);
        g_array_append_val(ids, id);
    }
    return ids;
}

static SiteId last_if_wanted(Module *module, const Code *code, bool exact, SweepWanted *wanted)
{
    size_t at = run_leading_to(code, code->size, exact);
    Insn insn;

    while (at < code->size && at + length_at(code, at) < code->size)
        at += length_at(code, at);
    if (!insn_decode(code->bytes + at, code->size - at, code->bits, &insn) || !wanted(&insn))
        return NO_ID;
    return module_site_with_code(module, code->elf_addr + at, code->bytes + at, insn.length);
}

SiteId sweep_before(Module *module, uint64_t elf_addr, SweepWanted *wanted)
{
    if (!elf_addr || (!module_binary(module) && !module->jit))
        return NO_ID;
    SweptSpan span = span_around(module->profile, module_function(module, elf_addr - 1),
                                 elf_addr - 1, REACH_UNBOUNDED);
    span.end = elf_addr;

    g_auto(Code) code = read_code(module, span, elf_addr - 1);
    return code.elf_addr + code.size == elf_addr ? last_if_wanted(module, &code, span.exact, wanted)
                                                 : NO_ID;
}
