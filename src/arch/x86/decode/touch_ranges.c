#include "arch/x86/decode/touch.h"

#include <string.h>

// Element `lane` of the little-endian signed numbers of `size` bytes at `bytes`.
static int64_t signed_at(const void *bytes, size_t lane, size_t size)
{
    size_t unused_bits = 64 - 8 * size;
    uint64_t value = 0;

    memcpy(&value, (const uint8_t *)bytes + lane * size, size);
    return (int64_t)(value << unused_bits) >> unused_bits;
}

static uint64_t value_of(const void *bytes)
{
    return bytes ? (uint64_t)signed_at(bytes, 0, sizeof(uint64_t)) : 0;
}

static uint64_t to_address_size(const TouchRule *rule, uint64_t value)
{
    return rule->narrow ? value & UINT32_MAX : value;
}

static TouchRange element_at(const TouchRule *rule, const TouchValues *values, uint64_t offset)
{
    uint64_t addr = to_address_size(rule, value_of(values->base) + rule->displacement + offset);

    if (rule->segment == ZYDIS_REGISTER_FS)
        addr += values->fs_base;
    else if (rule->segment == ZYDIS_REGISTER_GS)
        addr += values->gs_base;
    return (TouchRange){ addr, rule->size };
}

// The offset of the operand-sized word that holds the bit.
static uint64_t word_of_bit(const TouchRule *rule, const TouchValues *values)
{
    return (uint64_t)(signed_at(values->extra, 0, rule->size) >> 3) & -(uint64_t)rule->size;
}

static size_t string_range(const TouchRule *rule, const TouchValues *values, TouchRange *range)
{
    uint64_t size =
        to_address_size(rule, value_of(values->extra) - values->count_left) * rule->size;

    *range = element_at(rule, values, values->backwards ? rule->size - size : 0);
    range->size = size;
    return size > 0;
}

static bool lane_is_active(const TouchRule *rule, const TouchValues *values, size_t lane)
{
    if (ZydisRegisterGetClass(rule->extra) == ZYDIS_REGCLASS_MASK)
        return value_of(values->extra) >> lane & 1;
    return signed_at(values->extra, lane, rule->size) < 0;
}

static size_t lane_ranges(const TouchRule *rule, const TouchValues *values, TouchRange *ranges)
{
    size_t count = 0;

    for (size_t lane = 0; lane < rule->lanes; lane++) {
        uint64_t index = (uint64_t)signed_at(values->index, lane, rule->index_size);

        if (lane_is_active(rule, values, lane))
            ranges[count++] = element_at(rule, values, index * rule->scale);
    }
    return count;
}

size_t touch_ranges(const TouchRule *rule, const TouchValues *values,
                    TouchRange ranges[TOUCH_MAX_LANES])
{
    uint64_t offset = value_of(values->index) * rule->scale;

    switch (rule->form) {
    case TOUCH_STRING:
        return string_range(rule, values, ranges);
    case TOUCH_LANES:
        return lane_ranges(rule, values, ranges);
    case TOUCH_TABLE:
        offset &= UINT8_MAX;
        break;
    case TOUCH_BIT:
        offset += word_of_bit(rule, values);
        break;
    case TOUCH_PLAIN:
        break;
    }
    ranges[0] = element_at(rule, values, offset);
    return 1;
}
