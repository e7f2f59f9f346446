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

// A wide access that runs on into other fields is a copy, and not a use of the first. In a union
// it may be a part of a copy, so its width does not tell the member.
static bool stays_in_field(const TypeTable *table, TypeId type, TypeProbe probe)
{
    TypePath path;

    if (!path_find(table, type, probe, &path) || !path.depth)
        return false;
    for (unsigned i = 0; i < path.depth; i++)
        if (types_get(table, path.steps[i].field->owner)->kind == TYPE_UNION)
            return false;

    FieldStep last = path.steps[path.depth - 1];
    return last.offset + probe.size <= last.field->offset + last.field->size;
}

void data_name_by_address(Analysis *analysis)
{
    const TypeTable *table = &analysis->profile->types;

    for (SiteId site = 0; site < analysis->profile->sites->len; site++) {
        DataName name = { .by_address = true };

        if (!objects_find_place(addresses_objects(analysis->addresses), site, &name.root,
                                &name.probe.offset))
            continue;
        name.probe.size = insn_table_get(analysis->insns, site)->access_size;
        if (stays_in_field(table, name.root, name.probe))
            operand_name(table, analysis->report->data_names, site, name);
    }
}

void data_describe_shapes(Analysis *analysis)
{
    const Report *report = analysis->report;

    for (guint i = 0; i < report->instructions->len; i++) {
        SiteId site = g_array_index(report->instructions, Blamed, i).site;

        report->data_names->shapes[site] = addresses_shape(analysis, site);
    }
}
