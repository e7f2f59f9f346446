// The code for one changed instruction. No variant touches the flags or the stack on its own
// account.
#pragma once

#include "arch/x86/translate/relocate.h"
#include "arch/x86/variant/variant.h"

#define PATCH_SLOT(field) offsetof(PatchSlots, field)

typedef struct {
    Emitter *emitter;
    const BlockInsn *insn;
    Insn facts;
    // Two registers that the instruction does not use. The first points into the stream, and the
    // second starts with the record's first word.
    ZydisRegister pointer, scratch;
    unsigned stride;
    int64_t record_at; // from the pointer
    int64_t step;      // by which to move the pointer; 0 leaves that to a later instruction
    RegSet awaited;    // as in Patch
    // Emits the instruction as it is, or as a jump through the scratch register.
    void (*keep)(void *context);
    void (*jump_to_scratch)(void *context);
    void *context;
} VariantSite;

void variant_emit(VariantKind kind, Pass pass, VariantSite *site);

// What the variants share.
ZydisEncoderOperand variant_record(const VariantSite *site, unsigned offset, uint16_t size);
void variant_move(const VariantSite *site, ZydisEncoderOperand to, ZydisEncoderOperand from);
// to = base + index * scale + displacement
void variant_add(const VariantSite *site, ZydisRegister to, ZydisRegister base, ZydisRegister index,
                 uint8_t scale, int64_t displacement);
// scratch = from + displacement - scratch
void variant_subtract_from(const VariantSite *site, ZydisRegister from, int64_t displacement);

// Each variant is three functions: its record's size, its recording pass, and the variant itself.
unsigned hit_record_bytes(const VariantSite *site);
void hit_record(const VariantSite *site);
void hit_vary(const VariantSite *site);
unsigned prefetch_record_bytes(const VariantSite *site);
void prefetch_record(const VariantSite *site);
void prefetch_vary(const VariantSite *site);
unsigned unlock_record_bytes(const VariantSite *site);
void unlock_vary(const VariantSite *site);
unsigned copy_record_bytes(const VariantSite *site);
void copy_record(const VariantSite *site);
void copy_vary(const VariantSite *site);
void copy_burden(const VariantSite *site);
unsigned cheap_record_bytes(const VariantSite *site);
void cheap_record(const VariantSite *site);
void cheap_vary(const VariantSite *site);
// Whether cheap_vary() reads the record before all else, and needs no scratch register.
bool cheap_starts_with_record(const VariantSite *site);
unsigned cut_record_bytes(const VariantSite *site);
void cut_record(const VariantSite *site);
void cut_vary(const VariantSite *site);
unsigned single_record_bytes(const VariantSite *site);
void single_burden(const VariantSite *site);
unsigned skip_record_bytes(const VariantSite *site);
void skip_vary(const VariantSite *site);
void skip_burden(const VariantSite *site);
