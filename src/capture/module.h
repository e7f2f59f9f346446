// The code behind one Object. It adds that Object's sites, functions and frames to the Profile.
#pragma once

#include "capture/jit.h"
#include "capture/source.h"

// Why an Object's code is unavailable.
#define PROBLEM_NOT_FOUND "not found"
#define PROBLEM_UNREADABLE "not readable"
#define PROBLEM_NOT_ELF "not an ELF binary"
#define PROBLEM_MISMATCH "build id differs"
#define PROBLEM_ANOTHER_FILE "no build id, and not the file that ran"
#define PROBLEM_CHANGED "changed since it ran"
#define PROBLEM_GONE "replaced, deleted or not readable"
#define PROBLEM_FOREIGN "not x86"
#define PROBLEM_NO_VMLINUX "no vmlinux given"
#define PROBLEM_KERNEL_MODULE "kernel module"
#define PROBLEM_GENERATED "generated at run time"
#define PROBLEM_UNMAPPED "in no known mapping"

typedef struct Module {
    Profile *profile;
    Sources *sources;
    Object description;
    ObjectId object; // NO_ID until its first site
    Binary *binary;  // it has this, `jit` or neither
    Jit *jit;
    struct Module *original; // if not NULL, it stands for this one, which is a copy
    FileRoot root;           // of a process that maps it
    char *file_path;         // under `root`; unlike the description's, it need not be UTF-8
    const char *anchor;      // for the kernel itself, the symbol that its mapping starts at
    bool unopened;           // its file has not been looked for yet
    bool has_debug;          // binary_find_debug() has been called
    uint64_t next_check_ns;  // until then its file is taken to be intact
    GHashTable *functions;   // elf_addr to FunctionId + 1
    GHashTable *files;       // a path of `binary`'s to FileId + 1
    GHashTable *calls;       // a return address to SiteId + 1
} Module;

// The description's strings must outlive the Module.
Module *module_new(Profile *profile, Sources *sources, Object description);
// Frees its Binary or Jit too.
void module_free(Module *module);
// Takes over the binary.
void module_set_binary(Module *module, Binary *binary);
// Says where a live process has its file, for finding debug information and sources.
void module_set_place(Module *module, FileRoot root, const char *path);
// Its binary, ready to be asked for symbols, lines and frames; NULL if there is none.
Binary *module_binary(Module *module);
// If it has sites, and debug information that cannot be read.
void module_warn_of_debug_problem(const Module *module);

// Copies up to `size` bytes of code and returns how many.
size_t module_read(Module *module, uint64_t elf_addr, uint8_t *bytes, size_t size);
// The latest site at the address, or NO_ID.
SiteId module_known_site(const Module *module, uint64_t elf_addr);
SiteId module_site(Module *module, uint64_t elf_addr);
// The site that has exactly these bytes; with a `length` of 0, any site at the address. This and
// the next must follow module_binary() or module_read().
SiteId module_site_with_code(Module *module, uint64_t elf_addr, const uint8_t *bytes,
                             unsigned length);
// The function that holds the address now, or NO_ID.
FunctionId module_function(Module *module, uint64_t elf_addr);
