#include "arch/x86/variant/site.h"

typedef struct {
    unsigned (*record_bytes)(const VariantSite *site);
    void (*record)(const VariantSite *site);
    void (*vary)(const VariantSite *site);
    void (*burden)(const VariantSite *site); // the baseline, if it is not the original
    bool logs_accesses, drops_flags;
} VariantInfo;

static unsigned one_word(const VariantSite *site)
{
    return site->insn->kind == BLOCK_SYSCALL ? 0 : sizeof(uint64_t);
}

static void keep(const VariantSite *site)
{
    site->keep(site->context);
}

static const VariantInfo variants[VARIANT_COUNT] = {
    [VARIANT_SAME] = { one_word, keep, .vary = keep },
    [VARIANT_HIT] = { hit_record_bytes, hit_record, hit_vary, .logs_accesses = true },
    [VARIANT_PREFETCH] = { prefetch_record_bytes, prefetch_record, prefetch_vary,
                           .logs_accesses = true },
    [VARIANT_CHEAP] = { cheap_record_bytes, cheap_record, cheap_vary, .drops_flags = true },
    [VARIANT_CUT] = { cut_record_bytes, cut_record, .vary = cut_vary },
    [VARIANT_SINGLE] = { single_record_bytes, keep, keep, .burden = single_burden },
    [VARIANT_UNLOCK] = { unlock_record_bytes, keep, .vary = unlock_vary },
    [VARIANT_COPY] = { copy_record_bytes, copy_record, copy_vary, .burden = copy_burden },
    [VARIANT_SKIP] = { skip_record_bytes, cut_record, skip_vary, skip_burden, .drops_flags = true },
};

unsigned variant_record_bytes(VariantKind kind, const uint8_t *bytes, size_t size)
{
    BlockInsn insn;
    VariantSite site = { .insn = &insn };

    if (!block_decode_insn(bytes, size, 0, &insn) || !insn_decode(bytes, size, 64, &site.facts))
        return 0;
    return variants[kind].record_bytes(&site);
}

bool variant_logs_accesses(VariantKind kind)
{
    return variants[kind].logs_accesses;
}

bool variant_drops_flags(VariantKind kind)
{
    return variants[kind].drops_flags;
}

static void step(VariantSite *site)
{
    if (site->step)
        variant_add(site, site->pointer, site->pointer, ZYDIS_REGISTER_NONE, 0, site->step);
    site->record_at -= site->step;
}

// The step comes first where it can, since the instruction may be a branch.
void variant_emit(VariantKind kind, Pass pass, VariantSite *site)
{
    if (pass == PASS_VARIANT && kind == VARIANT_CHEAP && cheap_starts_with_record(site)) {
        cheap_vary(site);
        step(site);
        return;
    }
    variant_move(site, emit_register(site->scratch), variant_record(site, 0, 8));
    step(site);
    if (pass == PASS_COUNT)
        emit_save(site->emitter, PATCH_SLOT(stream), site->pointer);
    if (pass == PASS_RECORD)
        variants[kind].record(site);
    else if (pass == PASS_VARIANT)
        variants[kind].vary(site);
    else if (pass == PASS_BASELINE && variants[kind].burden)
        variants[kind].burden(site);
    else
        keep(site);
}

ZydisEncoderOperand variant_record(const VariantSite *site, unsigned offset, uint16_t size)
{
    return emit_memory(site->pointer, site->record_at + offset, size);
}

void variant_move(const VariantSite *site, ZydisEncoderOperand to, ZydisEncoderOperand from)
{
    emit_binary(site->emitter, ZYDIS_MNEMONIC_MOV, to, from);
}

void variant_add(const VariantSite *site, ZydisRegister to, ZydisRegister base, ZydisRegister index,
                 uint8_t scale, int64_t displacement)
{
    ZydisEncoderOperand sum = emit_memory(base, displacement, 8);

    sum.mem.index = index;
    sum.mem.scale = index ? scale : 0;
    emit_binary(site->emitter, ZYDIS_MNEMONIC_LEA, emit_register(to), sum);
}

void variant_subtract_from(const VariantSite *site, ZydisRegister from, int64_t displacement)
{
    emit_unary(site->emitter, ZYDIS_MNEMONIC_NOT, emit_register(site->scratch));
    variant_add(site, site->scratch, from, site->scratch, 1, displacement + 1);
}
