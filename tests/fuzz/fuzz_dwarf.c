// Takes an ELF file's functions through the reading of types, as a recording's hot ones go.
#include "fuzz/fuzz.h"
#include "typeflow/typeflow.h"
#include "types/copy.h"

#include <sys/mman.h>
#include <unistd.h>

// The seeds have their code here, with functions at multiples of the step.
enum { FIRST_ADDR = 0x1000, END_ADDR = 0x1300, STEP_BYTES = 16, FUNCTION_BYTES = 96 };

static const char *intern(void *strings, const char *text)
{
    return text ? g_string_chunk_insert_const(strings, text) : NULL;
}

static void name_operand(const TypeTable *table, TypeId type, const TypedOperand *operand)
{
    TypePath path;

    if (type != NO_TYPE &&
        path_find(table, type, (TypeProbe){ operand->offset, operand->stride, .size = 1 }, &path)) {
        g_free(path_name(table, &path).field);
        types_alignment(table, type);
    }
}

static void read_functions(Binary *binary)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
    g_autoptr(DebugTypes) debug = debug_types_new(binary);
    TypeTable table = types_new();
    g_autoptr(TypeCopier) copier = type_copier_new(&table, intern, strings);

    type_copier_read_from(copier, debug_types_table(debug));
    for (uint64_t elf_addr = FIRST_ADDR; elf_addr < END_ADDR; elf_addr += STEP_BYTES) {
        g_autoptr(GArray) operands = typeflow_function(debug, binary, elf_addr, FUNCTION_BYTES);

        for (guint i = 0; i < operands->len; i++) {
            const TypedOperand *operand = &g_array_index(operands, TypedOperand, i);

            name_operand(&table, type_copier_copy(copier, operand->type), operand);
        }
    }
    types_clear(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("elf", 0);
    struct stat status;

    g_assert_true(write(fd, data, size) == (ssize_t)size && fstat(fd, &status) == 0);
    g_autoptr(Binary) binary = binary_from_fd(fd, &status);
    if (binary) {
        binary_find_debug(binary, &(FileRoot){ 0 }, "/nowhere");
        read_functions(binary);
    }
    return 0;
}
