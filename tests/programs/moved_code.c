// Spends its time in a divide, in code that has left its file in the way that its argument names:
//   copy    the code is copied back into anonymous memory at the same address, for huge pages
//   remap   the same, by moving a copy there
//   memfd   the build that the next argument names is run from a memfd
//   other   different code takes its place
// It says when the code has moved. With a further argument it runs until it is killed.
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)

__attribute__((noipa, section("hot"), aligned(HUGE_PAGE))) uint64_t divide(uint64_t rounds,
                                                                           uint64_t by);
__asm__(".pushsection hot, \"ax\"; .subsection 1; .balign 0x200000; .popsection");

uint64_t divide(uint64_t rounds, uint64_t by)
{
    uint64_t x = 1;

    while (rounds--)
        x = (x | UINT64_C(1) << 62) % by + rounds;
    return x;
}

static void *map_page(void *at)
{
    void *page = mmap(at, HUGE_PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);

    if (page == MAP_FAILED)
        exit(1);
    return page;
}

static void move_code(const char *how, void *code)
{
    // 1: imul rax, rax; dec rdi; jnz 1b; ret
    static const char other[] = "\x48\x0f\xaf\xc0\x48\xff\xcf\x75\xf7\xc3";
    char *copy = memcpy(map_page(NULL), code, HUGE_PAGE);

    if (strcmp(how, "other") == 0)
        memcpy(memset(copy, 0xcc, HUGE_PAGE), other, sizeof other);
    if (strcmp(how, "remap") != 0)
        memcpy(map_page(code), copy, HUGE_PAGE);
    else if (mremap(copy, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) != code)
        exit(1);
    mprotect(code, HUGE_PAGE, PROT_READ | PROT_EXEC);
}

static void run_from_memfd(char **argv)
{
    int fd = memfd_create("moved_code", MFD_CLOEXEC);

    sendfile(fd, open(argv[2], O_RDONLY), NULL, INT_MAX);
    argv[2] = "stay";
    fexecve(fd, argv + 1, environ);
    exit(1);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "memfd") == 0)
        run_from_memfd(argv);
    if (strcmp(argv[1], "stay") != 0)
        move_code(argv[1], (void *)divide);
    puts("moved");
    fflush(stdout);
    return divide(argc > 2 ? UINT64_MAX : 60000000, 1000001 + (uint64_t)argc) == UINT64_MAX;
}
