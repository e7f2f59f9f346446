// Source lines and inlined calls by ELF address, from DWARF.
//
// Each compilation unit is indexed once, when an address first falls in it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LINES_MAX_PLACES 64
#define LINES_MD5_BYTES 16

struct Dwarf;
struct ElfFile;
typedef struct Lines Lines;

// Its strings belong to the Lines, and an equal path is always the same pointer.
typedef struct {
    const char *function; // demangled; NULL if unknown
    const char *path;     // NULL if unknown
    uint32_t line;        // 0 if unknown
} SourcePlace;

typedef enum { CHECKSUM_ABSENT, CHECKSUM_MATCHES, CHECKSUM_DIFFERS } ChecksumVerdict;

// `dwarf` is that of `file`, or NULL. Both must outlive the result.
Lines *lines_new(struct Dwarf *dwarf, const struct ElfFile *file);
void lines_free(Lines *lines);

// Gives the place of the instruction, then of each call that it was inlined at, and their count.
size_t lines_find(Lines *lines, uint64_t elf_addr, SourcePlace places[LINES_MAX_PLACES]);
// The Dwarf_Die of the function that holds the address, with inlining ignored; or NULL.
const void *lines_function_entry(Lines *lines, uint64_t elf_addr);
// Some address of that line of a file whose path passes `matches(path, name)`. It reads every unit.
bool lines_address_of(Lines *lines, bool (*matches)(const char *, const char *), const char *name,
                      uint64_t line, uint64_t *elf_addr);
// Whether the unit that holds the address was compiled from a file with this digest.
ChecksumVerdict lines_check_md5(Lines *lines, uint64_t elf_addr,
                                const uint8_t md5[LINES_MD5_BYTES]);
