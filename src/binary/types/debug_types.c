// Turns DWARF's type entries into rows of a TypeTable.
#include "binary/types/state.h"

#include <inttypes.h>

enum {
    MOST_TYPES = 1 << 20,
    MOST_FIELDS = 1 << 22,
    MOST_DIMENSIONS = 8,
    POINTER_BYTES = 8,
};

// One record type while its fields are gathered.
typedef struct {
    GArray *fields; // Field
    const void *visited;
    bool has_variants;
} RecordDraft;

static TypeId read_type(DebugTypes *debug, Dwarf_Die *die);

DebugTypes *debug_types_new(Binary *binary)
{
    DebugTypes *debug = g_new(DebugTypes, 1);

    *debug = (DebugTypes){ .binary = binary,
                           .names = names_new(),
                           .table = types_new(),
                           .entries = g_array_new(false, false, sizeof(Dwarf_Die)),
                           .by_entry = g_hash_table_new(NULL, NULL),
                           .strings = g_string_chunk_new(4096) };
    return debug;
}

void debug_types_free(DebugTypes *debug)
{
    names_free(debug->names);
    types_clear(&debug->table);
    g_array_unref(debug->entries);
    g_hash_table_unref(debug->by_entry);
    g_string_chunk_free(debug->strings);
    g_free(debug);
}

const TypeTable *debug_types_table(const DebugTypes *debug)
{
    return &debug->table;
}

const char *debug_types_intern(DebugTypes *debug, const char *text)
{
    return g_string_chunk_insert_const(debug->strings, text);
}

TypeId debug_types_read(DebugTypes *debug, Dwarf_Die *die)
{
    Dwarf_Die target;

    return entry_refers(die, DW_AT_type, &target) ? read_type(debug, &target) : NO_TYPE;
}

static TypeId add_type(DebugTypes *debug, const Dwarf_Die *die, Type type)
{
    TypeId id = types_add(&debug->table, type);

    if (id != NO_TYPE)
        g_array_append_vals(debug->entries, die, 1);
    return id;
}

static TypeId add_plain(DebugTypes *debug, Dwarf_Die *die, TypeKind kind, uint64_t usual_size)
{
    return add_type(debug, die,
                    (Type){ names_of_type(debug->names, die),
                            entry_number(die, DW_AT_byte_size, usual_size), kind,
                            .element = NO_TYPE });
}

// 0 for a flexible array, or one whose length is known only at run time.
static uint64_t element_count(Dwarf_Die *subrange)
{
    return entry_number(subrange, DW_AT_count,
                        entry_number(subrange, DW_AT_upper_bound, UINT64_MAX) + 1);
}

static unsigned dimensions_of(const TypeTable *table, TypeId id)
{
    unsigned count = 0;

    for (; types_get(table, id)->kind == TYPE_ARRAY; count++)
        id = types_get(table, id)->element;
    return count;
}

// `double[3]` in an array of 2 is `double[2][3]`.
static TypeId add_dimension(DebugTypes *debug, Dwarf_Die *die, TypeId element, uint64_t count)
{
    const Type *inner = types_get(&debug->table, element);
    const char *name = path_type_name(&debug->table, element);
    int stem = (int)(inner->kind == TYPE_ARRAY ? strcspn(name, "[") : strlen(name));
    g_autofree char *text =
        g_strdup_printf("%.*s[%.0" PRIu64 "]%s", stem, name, count, name + stem);
    uint64_t size;

    if (__builtin_mul_overflow(inner->size, count, &size) ||
        dimensions_of(&debug->table, element) == MOST_DIMENSIONS)
        return NO_TYPE;
    return add_type(
        debug, die,
        (Type){ debug_types_intern(debug, text), size, TYPE_ARRAY, .element = element });
}

static TypeId read_array(DebugTypes *debug, Dwarf_Die *die)
{
    uint64_t counts[MOST_DIMENSIONS];
    unsigned dimensions = 0;
    const void *visited = NULL;
    Children children = children_of(die, &visited);
    TypeId type = debug_types_read(debug, die);

    while (children_next(&children)) {
        if (dimensions == MOST_DIMENSIONS)
            return NO_TYPE;
        counts[dimensions++] = element_count(&children.die);
    }
    while (dimensions && type != NO_TYPE)
        type = add_dimension(debug, die, type, counts[--dimensions]);
    return type;
}

// Before DWARF 4, and in clang's, bits are counted from the top of the storage unit.
static void place_bit_field(Dwarf_Die *die, uint64_t bits, Field *field)
{
    uint64_t unit_bits = entry_number(die, DW_AT_byte_size, field->size) * 8;
    uint64_t from_top = entry_number(die, DW_AT_bit_offset, unit_bits - bits);
    uint64_t first =
        entry_number(die, DW_AT_data_bit_offset, field->offset * 8 + unit_bits - from_top - bits);

    field->bits = (uint8_t)bits;
    field->offset = first / 8;
    field->size = (first % 8 + bits + 7) / 8;
}

// An empty base class, or a Rust marker type, takes no room of its own.
static bool is_empty(const Type *type)
{
    return type_has_fields(type) && !type->field_count;
}

// A virtual base class has no fixed offset, and a static member has none at all.
static void add_member(DebugTypes *debug, Dwarf_Die *die, RecordDraft *draft)
{
    bool placed = dwarf_hasattr(die, DW_AT_data_member_location);
    uint64_t offset = placed ? entry_number(die, DW_AT_data_member_location, UINT64_MAX) : 0;
    uint64_t bits = entry_number(die, DW_AT_bit_size, 0);

    if (offset > TYPE_MAX_BYTES || bits > UINT8_MAX || dwarf_hasattr(die, DW_AT_declaration))
        return;
    Field field = { .type = debug_types_read(debug, die),
                    .name = entry_name(die),
                    .offset = offset,
                    .is_base = dwarf_tag(die) == DW_TAG_inheritance };
    if (field.type == NO_TYPE || is_empty(types_get(&debug->table, field.type)))
        return;
    field.size = types_get(&debug->table, field.type)->size;
    if (bits)
        place_bit_field(die, bits, &field);
    if (!field.name && draft->has_variants)
        field.name = TYPE_DISCRIMINANT;
    g_array_append_val(draft->fields, field);
}

// A Rust enum's discriminant and variants lie two and three levels down.
static void add_members(DebugTypes *debug, Dwarf_Die *parent, RecordDraft *draft, unsigned depth)
{
    Children children = children_of(parent, &draft->visited);

    while (children_next(&children)) {
        int tag = dwarf_tag(&children.die);

        draft->has_variants |= tag == DW_TAG_variant_part;
        if (tag == DW_TAG_member || tag == DW_TAG_inheritance)
            add_member(debug, &children.die, draft);
        else if (tag == (depth ? DW_TAG_variant : DW_TAG_variant_part) && depth < 2)
            add_members(debug, &children.die, draft, depth + 1);
    }
}

// A member whose class is defined nowhere in reach is taken to run up to the next.
static void size_undefined_members(const TypeTable *table, GArray *fields, uint64_t size)
{
    for (guint i = 0; i < fields->len; i++) {
        Field *field = &g_array_index(fields, Field, i);
        uint64_t end = i + 1 < fields->len ? field[1].offset : size;

        if (!field->size && types_get(table, field->type)->kind == TYPE_SCALAR &&
            end > field->offset)
            field->size = end - field->offset;
    }
}

static TypeId read_record(DebugTypes *debug, Dwarf_Die *die)
{
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(Field));
    RecordDraft draft = { .fields = fields };

    add_members(debug, die, &draft, 0);
    bool overlaps = draft.has_variants || dwarf_tag(die) == DW_TAG_union_type;
    TypeId id = add_plain(debug, die, overlaps ? TYPE_UNION : TYPE_STRUCT, 0);
    if (id == NO_TYPE)
        return NO_TYPE;
    size_undefined_members(&debug->table, fields, types_get(&debug->table, id)->size);
    for (guint i = 0; i < fields->len; i++) {
        g_array_index(fields, Field, i).owner = id;
        types_add_field(&debug->table, g_array_index(fields, Field, i));
    }
    return id;
}

static TypeId first_template_argument(DebugTypes *debug, Dwarf_Die die)
{
    const void *visited = NULL;

    for (Children children = children_of(&die, &visited); children_next(&children);)
        if (dwarf_tag(&children.die) == DW_TAG_template_type_parameter)
            return debug_types_read(debug, &children.die);
    return NO_TYPE;
}

// The nodes of libstdc++'s containers keep their values in arrays of bytes.
static bool is_raw_storage(Dwarf_Die *die)
{
    const char *name = entry_name(die) ?: "";

    return g_str_has_prefix(name, "__aligned_membuf<") ||
           g_str_has_prefix(name, "__aligned_buffer<");
}

static TypeId read_class(DebugTypes *debug, Dwarf_Die *die)
{
    Dwarf_Die definition = *die;

    if (dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_signature))
        return names_find_definition(debug->names, &definition)
                   ? read_type(debug, &definition)
                   : add_plain(debug, die, TYPE_SCALAR, 0);
    return is_raw_storage(die) ? first_template_argument(debug, *die) : read_record(debug, die);
}

// A typedef gives its name to an anonymous type.
static TypeId read_typedef(DebugTypes *debug, Dwarf_Die *die)
{
    TypeId id = debug_types_read(debug, die);

    if (id != NO_TYPE && !types_get(&debug->table, id)->name)
        g_array_index(debug->table.types, Type, id).name = entry_name(die);
    return id;
}

static TypeId read_new_type(DebugTypes *debug, Dwarf_Die *die)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        return add_plain(debug, die, TYPE_SCALAR, 0);
    case DW_TAG_ptr_to_member_type:
        return add_plain(debug, die, TYPE_SCALAR, POINTER_BYTES);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return add_plain(debug, die, TYPE_POINTER, POINTER_BYTES);
    case DW_TAG_array_type:
        return read_array(debug, die);
    case DW_TAG_typedef:
        return read_typedef(debug, die);
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
        return debug_types_read(debug, die);
    default:
        return entry_is_record(die) ? read_class(debug, die) : NO_TYPE;
    }
}

static TypeId read_type(DebugTypes *debug, Dwarf_Die *die)
{
    gpointer known;

    if (g_hash_table_lookup_extended(debug->by_entry, die->addr, NULL, &known))
        return GPOINTER_TO_UINT(known) - 1;
    if (debug->depth == ENTRY_MAX_DEPTH || debug->table.types->len >= MOST_TYPES ||
        debug->table.fields->len >= MOST_FIELDS)
        return NO_TYPE;
    g_hash_table_insert(debug->by_entry, die->addr, NULL);
    debug->depth++;
    TypeId id = read_new_type(debug, die);
    debug->depth--;
    g_hash_table_insert(debug->by_entry, die->addr, GUINT_TO_POINTER(id + 1));
    return id;
}

// Rust's Vec keeps a pointer to bytes, whatever its elements are. Returns NO_TYPE outside one.
static TypeId innermost_vector(const DebugTypes *debug, const TypePath *path)
{
    for (unsigned step = path->depth; step--;) {
        TypeId owner = path->steps[step].field->owner;

        if (g_str_has_prefix(path_type_name(&debug->table, owner), "alloc::raw_vec::RawVec<"))
            return owner;
    }
    return NO_TYPE;
}

// The iterators of libstdc++'s trees and lists keep a pointer to the base class of their nodes.
static TypeId node_of_iterator(DebugTypes *debug, const TypePath *path)
{
    static const struct {
        const char *iterator, *node;
    } containers[] = {
        { "std::_Rb_tree_iterator<", "std::_Rb_tree_node<" },
        { "std::_Rb_tree_const_iterator<", "std::_Rb_tree_node<" },
        { "std::_List_iterator<", "std::_List_node<" },
        { "std::_List_const_iterator<", "std::_List_node<" },
    };
    const char *owner =
        path->depth ? path_type_name(&debug->table, path->steps[path->depth - 1].field->owner) : "";
    Dwarf_Die die = g_array_index(debug->entries, Dwarf_Die, path->leaf);

    for (size_t i = 0; i < G_N_ELEMENTS(containers); i++) {
        if (!g_str_has_prefix(owner, containers[i].iterator))
            continue;
        g_autofree char *node =
            g_strconcat(containers[i].node, owner + strlen(containers[i].iterator), NULL);
        if (names_find_class(debug->names, node, &die))
            return read_type(debug, &die);
    }
    return NO_TYPE;
}

TypeId debug_types_pointee(DebugTypes *debug, const TypePath *path)
{
    if (types_get(&debug->table, path->leaf)->kind != TYPE_POINTER)
        return NO_TYPE;

    TypeId vector = innermost_vector(debug, path);
    Dwarf_Die die =
        g_array_index(debug->entries, Dwarf_Die, vector == NO_TYPE ? path->leaf : vector);
    TypeId id =
        vector == NO_TYPE ? node_of_iterator(debug, path) : first_template_argument(debug, die);
    if (id == NO_TYPE && vector == NO_TYPE)
        id = debug_types_read(debug, &die);
    return id != NO_TYPE && types_get(&debug->table, id)->size ? id : NO_TYPE;
}
