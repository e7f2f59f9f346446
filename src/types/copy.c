#include "types/copy.h"

#include <inttypes.h>

enum { MOST_NESTING = 128 }; // bounds recursion; Rust's collections nest about 15 deep

struct TypeCopier {
    TypeTable *target;
    const TypeTable *source;
    TypeInterner *intern;
    void *context;
    GHashTable *copies;     // the source's id to the target's + 1
    GHashTable *by_content; // a description of a row to the target's id + 1
};

TypeCopier *type_copier_new(TypeTable *target, TypeInterner *intern, void *context)
{
    TypeCopier *copier = g_new(TypeCopier, 1);

    *copier = (TypeCopier){ target,
                            NULL,
                            intern,
                            context,
                            g_hash_table_new(NULL, NULL),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return copier;
}

void type_copier_free(TypeCopier *copier)
{
    g_hash_table_unref(copier->copies);
    g_hash_table_unref(copier->by_content);
    g_free(copier);
}

void type_copier_read_from(TypeCopier *copier, const TypeTable *source)
{
    copier->source = source;
    g_hash_table_remove_all(copier->copies);
}

// The names are interned, so their addresses stand for them.
static char *describe(Type type, const GArray *fields)
{
    GString *text = g_string_new("");

    g_string_printf(text, "%p %" PRIu64 " %d %u", (const void *)type.name, type.size, type.kind,
                    type.element);
    for (guint i = 0; i < fields->len; i++) {
        const Field *field = &g_array_index(fields, Field, i);

        g_string_append_printf(text, " %p %u %" PRIu64 " %u", (const void *)field->name,
                               field->type, field->offset, field->bits);
    }
    return g_string_free(text, false);
}

static TypeId find_or_add(TypeCopier *copier, Type type, GArray *fields)
{
    g_autofree char *content = describe(type, fields);
    TypeId id = GPOINTER_TO_UINT(g_hash_table_lookup(copier->by_content, content)) - 1;

    if (id != NO_TYPE)
        return id;
    id = types_add(copier->target, type);
    for (guint i = 0; i < fields->len; i++) {
        g_array_index(fields, Field, i).owner = id;
        types_add_field(copier->target, g_array_index(fields, Field, i));
    }
    g_hash_table_insert(copier->by_content, g_steal_pointer(&content), GUINT_TO_POINTER(id + 1));
    return id;
}

static TypeId copy(TypeCopier *copier, TypeId id, unsigned depth);

static TypeId copy_anew(TypeCopier *copier, Type type, unsigned depth)
{
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(Field));

    for (uint32_t i = 0; i < type.field_count; i++) {
        Field field = *types_field(copier->source, &type, i);

        field.name = copier->intern(copier->context, field.name);
        if ((field.type = copy(copier, field.type, depth + 1)) == NO_TYPE)
            return NO_TYPE;
        g_array_append_val(fields, field);
    }
    type.name = copier->intern(copier->context, type.name);
    if (type.kind == TYPE_ARRAY)
        type.element = copy(copier, type.element, depth + 1);
    return find_or_add(copier, type, fields);
}

static TypeId copy(TypeCopier *copier, TypeId id, unsigned depth)
{
    gpointer known;

    if (g_hash_table_lookup_extended(copier->copies, GUINT_TO_POINTER(id), NULL, &known))
        return GPOINTER_TO_UINT(known) - 1;

    TypeId made =
        depth < MOST_NESTING ? copy_anew(copier, *types_get(copier->source, id), depth) : NO_TYPE;
    g_hash_table_insert(copier->copies, GUINT_TO_POINTER(id), GUINT_TO_POINTER(made + 1));
    return made;
}

TypeId type_copier_copy(TypeCopier *copier, TypeId id)
{
    return copy(copier, id, 0);
}
