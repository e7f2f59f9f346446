#include "prove/bench.h"

#include "arch/x86/decode/registers.h"
#include "base/clock.h"

#include <math.h>

void bench_clear(Bench *bench)
{
    loaded_free(bench->loaded);
    snapshot_free(bench->snapshot);
    subject_free(bench->subject);
    g_assert_cmpuint(bench->budget.used_bytes, ==, 0);
}

void bench_init(Bench *bench, const void *code)
{
    g_autoptr(GError) error = NULL;

    *bench = (Bench){ subject_new(code), .budget.limit_bytes = 256 << 20 };
    bench->subject->state.regs.r14 = 0;
    bench->snapshot = snapshot_take(&bench->subject->state, NULL, &bench->budget,
                                    clock_now_ns() + 60 * NS_PER_S, &error);
    g_assert_no_error(error);
    bench->loaded = loaded_new(bench->snapshot, &error);
    g_assert_no_error(error);
}

static bool is_copy(const RangeInsn *one, const RangeInsn *other)
{
    return memcmp(one->bytes, other->bytes, sizeof one->bytes) == 0;
}

static ExperimentProblem read_with(Method *method, VariantKind kind, const void *code,
                                   unsigned index, Reading *reading)
{
    g_autoptr(GArray) insns = range_decode(code, FUNCTION_BYTES, (uintptr_t)code);
    g_autoptr(Patch) patch = patch_new(kind);
    g_autoptr(GHashTable) scope = g_hash_table_new(NULL, NULL);
    g_auto(Bench) bench;

    bench_init(&bench, code);
    g_assert_cmpint(patch_add(patch, insns, range_insn(insns, (int)index)->runtime_addr), ==,
                    PATCH_ADDED);
    for (int i = (int)index + 1; is_copy(range_insn(insns, i), range_insn(insns, (int)index)); i++)
        g_assert_cmpint(patch_add(patch, insns, range_insn(insns, i)->runtime_addr), ==,
                        PATCH_ADDED);
    patch->awaited = regset_of(INSN_REG_RAX) | regset_of(INSN_REG_VECTOR + 2);
    if (kind == VARIANT_HIT)
        patch_add_same_line(patch);
    for (int i = 0; i < (int)insns->len; i++)
        g_hash_table_add(scope, GSIZE_TO_POINTER(range_insn(insns, i)->runtime_addr));
    Machine machine = machine_typical();
    Trial trial = { .loaded = bench.loaded,
                    .patch = patch,
                    .scope = scope,
                    .machine = &machine,
                    .misses = kind == VARIANT_PREFETCH };

    trial.runtime_addr = range_insn(insns, (int)index)->runtime_addr;
    return method(&trial, reading);
}

ExperimentProblem try_with(Method *method, VariantKind kind, const void *code, unsigned index)
{
    Reading reading = { 0 };
    ExperimentProblem problem = read_with(method, kind, code, index, &reading);

    if (!problem) {
        g_assert_cmpuint(reading.executions, >, 0);
        g_assert_true(isfinite(reading.gain) && isfinite(reading.gain_error));
        g_assert_cmpfloat(reading.scope, >, 0);
    }
    return problem;
}

double gain_with(Method *method, VariantKind kind, const void *code, unsigned index)
{
    Reading reading = { 0 };

    g_assert_cmpint(read_with(method, kind, code, index, &reading), ==, PROBLEM_NONE);
    return reading.gain;
}
