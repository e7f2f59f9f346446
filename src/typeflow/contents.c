#include "typeflow/contents.h"

#include "base/gcd.h"

// Larger steps come from hashing, not from indexing.
#define MOST_STRIDE ((uint64_t)1 << 32)
enum { LEAST_VECTOR_BYTES = 16 };

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static uint64_t distance(Contents one, Contents other)
{
    return magnitude((int64_t)((uint64_t)one.offset - (uint64_t)other.offset));
}

static Contents with_stride(Contents value, uint64_t stride)
{
    value.stride = stride > MOST_STRIDE ? 1 : stride;
    if (stride > MOST_STRIDE)
        value.unknown_id = 0;
    return value;
}

bool contents_equal(Contents one, Contents other)
{
    return one.kind == other.kind && one.type == other.type && one.offset == other.offset &&
           one.stride == other.stride && one.variable == other.variable && one.via == other.via;
}

// The one unknown that both numbers depend on, or 0. A constant depends on none.
static uint32_t shared_unknown(Contents one, Contents other)
{
    if (!one.stride)
        return other.unknown_id;
    return !other.stride || one.unknown_id == other.unknown_id ? one.unknown_id : 0;
}

Contents contents_add(Contents sum, Contents term, int64_t factor)
{
    uint64_t step;

    if (term.kind != CONTENTS_NUMBER && (factor != 1 || sum.kind != CONTENTS_NUMBER))
        return CONTENTS_UNKNOWN;
    if (__builtin_mul_overflow(term.stride, magnitude(factor), &step))
        step = 1;

    Contents result = term.kind == CONTENTS_NUMBER ? sum : term;
    result.offset = (int64_t)((uint64_t)sum.offset + (uint64_t)term.offset * (uint64_t)factor);
    result.unknown_id = result.kind == CONTENTS_NUMBER ? shared_unknown(sum, term) : 0;
    result.multiple = result.unknown_id ? sum.multiple + term.multiple * (uint64_t)factor : 0;
    return with_stride(result, result.unknown_id ? magnitude((int64_t)result.multiple)
                                                 : gcd(sum.stride, step));
}

Contents contents_mask(Contents value, int64_t mask)
{
    uint64_t lowest_bit = (uint64_t)mask & -(uint64_t)mask;

    if (value.kind == CONTENTS_NUMBER && !value.stride)
        return contents_constant(value.offset & mask);
    return with_stride(contents_constant(0), lowest_bit);
}

static bool is_null(Contents value)
{
    return value.kind == CONTENTS_NUMBER && !value.offset && !value.stride;
}

// A null pointer is never followed, so it takes the type of the other.
Contents contents_join(Contents first, Contents other)
{
    if (is_null(first) && contents_is_typed(other))
        return other;
    if (is_null(other) && contents_is_typed(first))
        return first;
    if (first.type != other.type || (first.kind != other.kind && !contents_is_typed(first)))
        return CONTENTS_UNKNOWN;
    if (first.kind != other.kind || first.variable != other.variable)
        first.variable = NULL;
    if (first.kind != other.kind)
        first.kind = CONTENTS_POINTER;
    first.unknown_id = 0;
    if (first.via != other.via)
        first.via = NULL;
    return with_stride(first, gcd(gcd(first.stride, other.stride), distance(first, other)));
}

// An offset outside a struct is taken to be in a neighbouring element only if the pointer is
// known to step through an array. Otherwise it may be in a derived class, a header or a payload.
static bool place_in_type(const TypeTable *table, Contents address, TypeProbe *probe)
{
    const Type *type = types_get(table, address.type);
    int64_t size = (int64_t)type->size;
    bool is_flexible = path_flexible_offset(table, address.type) != UINT64_MAX;
    bool has_neighbours = address.kind == CONTENTS_POINTER && size && !is_flexible &&
                          address.stride % type->size == 0 &&
                          (address.stride || !type_has_fields(type));

    probe->stride = has_neighbours ? 0 : address.stride;
    probe->offset =
        (uint64_t)(has_neighbours ? (address.offset % size + size) % size : address.offset);
    return probe->offset <= TYPE_MAX_BYTES - MOST_STRIDE;
}

// Whether `outer` points into an object that holds the one that `inner` points into.
static bool encloses(const TypeTable *table, Contents outer, Contents inner)
{
    TypeProbe probe = { 0 };

    outer = contents_add(outer, contents_constant(inner.offset), -1);
    return place_in_type(table, outer, &probe) && path_holds(table, outer.type, probe, inner.type);
}

// Where the two differ by whole elements, the pointer has stepped through an array.
static Contents refine_same_type(const TypeTable *table, Contents implied, Contents stated)
{
    uint64_t size = types_get(table, stated.type)->size;
    uint64_t stride = gcd(implied.stride, distance(implied, stated));

    if (!size || stride % size)
        return stated;
    if (!stride && implied.kind == CONTENTS_VARIABLE)
        return implied;
    stated.variable = stated.variable ?: implied.variable;
    stated.via = implied.via;
    return with_stride(stated, stride ? size : 0);
}

// Generic code, such as Rust's Vec, calls a pointer to anything a pointer to bytes.
static bool only_erases_type(const TypeTable *table, Contents implied, Contents stated)
{
    return types_get(table, stated.type)->size == 1 && !stated.offset && !implied.offset;
}

// A compiler may place a variable in any register that happens to equal it, such as a counter that
// is 0 while a pointer is null.
Contents contents_refine(const TypeTable *table, Contents implied, Contents stated)
{
    if (!contents_is_typed(stated) || (implied.kind == CONTENTS_NUMBER && !implied.stride))
        return implied;
    if (!contents_is_typed(implied))
        return stated;
    if (implied.type == stated.type)
        return refine_same_type(table, implied, stated);
    return encloses(table, implied, stated) || only_erases_type(table, implied, stated) ? implied
                                                                                        : stated;
}

// A pointer to bytes or words that is read at another width has been cast to something else.
static bool suits_plain_data(const Type *type, TypeProbe probe)
{
    return !probe.offset &&
           (probe.size <= 1
                ? type->size == 1
                : probe.size == type->size || (probe.size >= LEAST_VECTOR_BYTES && type->size > 1));
}

static bool same_field(const TypePath *one, const TypePath *other)
{
    return one->depth == other->depth &&
           (!one->depth || one->steps[one->depth - 1].field == other->steps[one->depth - 1].field);
}

// A compiler folds the constant of `array[i - 1]` into the offset, which then lies just before the
// array. So an offset that is one step before an array is taken to be in it. If it is also in the
// last element of another array, or of a variable, it could mean either.
static bool find_array(const TypeTable *table, Contents address, TypeProbe *probe, TypePath *path)
{
    TypeProbe further = *probe;
    TypePath next;

    further.offset += probe->stride;
    bool found = path_find(table, address.type, *probe, path);
    if (!path_find(table, address.type, further, &next))
        return found && address.kind == CONTENTS_POINTER;
    if (found)
        return same_field(path, &next);
    *probe = further;
    *path = next;
    return true;
}

bool contents_locate(const TypeTable *table, Contents address, TypeProbe *probe, TypePath *path)
{
    if (!contents_is_typed(address) || !place_in_type(table, address, probe))
        return false;

    const Type *type = types_get(table, address.type);
    if (address.kind == CONTENTS_POINTER && type->kind <= TYPE_POINTER &&
        !suits_plain_data(type, *probe))
        return false;
    return probe->stride ? find_array(table, address, probe, path)
                         : path_find(table, address.type, *probe, path);
}
