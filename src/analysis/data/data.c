#include "analysis/data/data.h"

#include "analysis/data/addresses.h"
#include "analysis/data/operand.h"

static void name_operand(Analysis *analysis, const SiteOperand *operand)
{
    const Insn *insn = insn_table_get(analysis->insns, operand->site);
    uint32_t size = insn->op == OP_PREFETCH ? 1 : insn->access_size;

    if (size)
        operand_name(&analysis->profile->types, analysis->report->data_names, operand->site,
                     (DataName){ .variable = operand->variable,
                                 .via = operand->via,
                                 .root = operand->type,
                                 .probe = { operand->offset, operand->stride, .size = size } });
}

void data_name_sites(Analysis *analysis)
{
    const GArray *operands = analysis->profile->operands;

    for (guint i = 0; i < operands->len; i++)
        name_operand(analysis, &g_array_index(operands, SiteOperand, i));
}

void data_describe_shapes(Analysis *analysis)
{
    const Report *report = analysis->report;

    for (guint i = 0; i < report->instructions->len; i++) {
        SiteId site = g_array_index(report->instructions, Blamed, i).site;

        report->data_names->shapes[site] = addresses_shape(analysis, site);
    }
}
