// An executable or shared library: its code, and on demand its symbols, lines and frames.
//
// The file is untrusted. A Binary keeps no descriptor open, so there can be any number of them.
#pragma once

#include "binary/cfi.h"
#include "binary/file_root.h"
#include "binary/lines.h"
#include "binary/symbols.h"

typedef struct Binary Binary;

// Why debug information that was found cannot be used.
typedef enum { DEBUG_FINE, DEBUG_ZSTD, DEBUG_DAMAGED, DEBUG_NO_SHARED_FILE } DebugProblem;

// Closes `fd`. Returns NULL if the file is not an ELF image that can be loaded.
Binary *binary_from_fd(int fd, const struct stat *status);
// The vDSO of this process, and so of every 64-bit process on this host; NULL if there is none.
Binary *binary_own_vdso(void);
void binary_free(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

// The path of `name` ("elf", "vdso", "debug") in perf's build-id cache; NULL for a malformed id,
// or without $HOME.
char *binary_cache_path(const char *build_id, const char *name);
// Hex, or NULL.
const char *binary_build_id(const Binary *binary);
// Allows for the zeros that perf pads a short id with, and for its cutting a long one.
bool binary_has_build_id(const Binary *binary, const char *build_id);
uint8_t binary_bits(const Binary *binary);
bool binary_is_x86(const Binary *binary);

// Whether `copy` has the same code, and no more symbols or debug information.
bool binary_can_stand_for(const Binary *binary, const Binary *copy);

// What to add to a file offset to get an ELF address, in a mapping of these bytes.
uint64_t binary_offset_to_addr(const Binary *binary, uint64_t file_offset, uint64_t size,
                               bool executable);
// Whether the address is loaded, as code or data.
bool binary_holds(const Binary *binary, uint64_t elf_addr);
// False once the file has been overwritten in place; then ask nothing more of it.
bool binary_is_intact(const Binary *binary);
// Copies up to `size` bytes, as far as their segment goes, and returns how many.
size_t binary_read(const Binary *binary, uint64_t elf_addr, uint8_t *bytes, size_t size);

// Looks for debug information, here or in a separate file, given that the binary is at `path`
// under `root`. Call it once, before the functions below.
void binary_find_debug(Binary *binary, const FileRoot *root, const char *path);
DebugProblem binary_debug_problem(const Binary *binary);
// The owner and date of the file that holds the debug information.
const struct stat *binary_debug_status(const Binary *binary);
Symbols *binary_symbols(Binary *binary);
Lines *binary_lines(Binary *binary);
Cfi *binary_cfi(Binary *binary);
