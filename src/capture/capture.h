// Turns the runtime addresses of processes into rows of a Profile: sites with their code,
// functions, source lines, call stacks and global variables.
//
// Tell it what each process maps, in time order, then ask for sites. Nothing here fails: an
// address whose code cannot be found gets a site of length 0, and its object says why.
// The processes and the files that they name are untrusted. A `pid` is never a thread's id.
#pragma once

#include "base/maps.h"
#include "binary/binary.h"
#include "binary/registers.h"
#include "capture/mapping.h"
#include "profile/profile.h"

// Holds the mappings of the kernel and its modules, which every process sees.
#define CAPTURE_KERNEL_PID (-1)

typedef struct Capture Capture;

// For processes that run on this host now. The Profile must outlive the Capture.
Capture *capture_new_live(Profile *profile);
// For processes that ran earlier, perhaps elsewhere. Files are looked for under `symfs` if it is
// not NULL, and in perf's build-id cache. Kernel code comes from `vmlinux` if that is not NULL.
Capture *capture_new_offline(Profile *profile, const char *symfs, const char *vmlinux);
// Says that the processes were not x86: their sites get names, but no code.
void capture_set_foreign(Capture *capture);
// Reads source files from where source_map_path() says. `maps` must outlive the Capture.
void capture_map_sources(Capture *capture, char *const *maps);
// Gives generated code the names that came late, and adds the types that hot code accesses. Warns
// of code that is unavailable or too new, and of debug information that cannot be read. Call it
// after the last sample.
void capture_finish(Capture *capture);
// Does now what it can of the work of capture_finish(), for which the user would have to wait.
void capture_work_ahead(Capture *capture);
void capture_free(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)

// Replaces whatever the mapping overlaps. For the kernel, pass perf's record as it is: the path
// "[kernel.kallsyms]_text", with that symbol's runtime address as the file offset.
void capture_map(Capture *capture, int32_t pid, const Mapping *mapping);
// Live only: takes the process's mappings from /proc, if it is still there. An unknown address
// does so unasked, but only this notices a library loaded in the place of another.
void capture_read_maps(Capture *capture, int32_t pid);
// The same, from a snapshot taken earlier.
void capture_add_maps(Capture *capture, int32_t pid, const Maps *maps);
// A new process, not a new thread.
void capture_fork(Capture *capture, int32_t parent_pid, int32_t child_pid);
void capture_exec(Capture *capture, int32_t pid);
// The end of the whole process. For a while, its late samples still find their sites.
void capture_exit(Capture *capture, int32_t pid);
SpaceId capture_space(Capture *capture, int32_t pid);
// Whether an executable mapping is known to hold the address.
bool capture_is_mapped(Capture *capture, int32_t pid, uint64_t runtime_addr);

// The instruction at the address; never NO_ID. Fast enough to call for every sample.
SiteId capture_site(Capture *capture, int32_t pid, uint64_t runtime_addr);
// The same, for an instruction that the caller has read from the live process. Where it differs
// from the file's (a patch, a breakpoint, rewritten JIT code), it gets a site of its own.
SiteId capture_site_with_code(Capture *capture, int32_t pid, uint64_t runtime_addr,
                              const uint8_t *bytes, unsigned length);
// The system call instruction that ends at the address, or NO_ID.
SiteId capture_syscall_before(Capture *capture, int32_t pid, uint64_t runtime_addr);
// The call that returns to the address. Failing that, the instruction at the address.
SiteId capture_call_before(Capture *capture, int32_t pid, uint64_t return_addr);

// Adds all the instructions of the site's function, with their source lines. Call it for sampled
// sites; it is cheap when repeated.
void capture_add_function(Capture *capture, SiteId site);
// Looks for loop counters in a live sample's registers, once its function has been added.
void capture_add_registers(Capture *capture, Sample sample, const Registers *registers,
                           uint64_t time_ns);
// Says where in the kernel a sample was that has been placed at a user instruction.
void capture_add_kernel_addr(Capture *capture, Sample sample, uint64_t kernel_addr);
// The same for code that never ran: the address that `choose` first gives, of the mapped binaries.
typedef bool CaptureChooser(const void *context, Binary *binary, const char *path,
                            uint64_t *elf_addr);
void capture_add_chosen_function(Capture *capture, CaptureChooser *choose, const void *context);
// Adds the source lines of one site. Call it for traced sites; the calls of a Stack get theirs
// unasked. It is cheap when repeated.
void capture_add_source(Capture *capture, SiteId site);
// Adds the Region of the global variable that holds the data address, if one does.
void capture_add_variable(Capture *capture, int32_t pid, uint64_t runtime_addr);

// The calls behind return addresses, innermost first; NO_ID for none. The sampled address is not
// one of them.
StackId capture_stack(Capture *capture, int32_t pid, const uint64_t *return_addrs, size_t count);
// The calls that led to the registers' rip, from call frame information or else frame pointers.
StackId capture_unwind(Capture *capture, int32_t pid, const Registers *registers,
                       MemoryReader memory);
