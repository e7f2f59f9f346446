// Each pattern, beside a near miss that has the same cause and must not get it.
#include "analysis/patterns/advice.h"
#include "report/hotspot.h"
#include "support/scene.h"

enum { TRIPS = 2000, WINDOWS = 8, DATA = 0x10000000, OTHER = 0x40000000, MIB = 1 << 20 };

// The addresses of one trip's accesses.
typedef struct {
    uint64_t addresses[4];
} Trip;

typedef Trip MakeTrip(Scene *scene, uint64_t number, uint64_t setting);

// A loop with all of its samples at one instruction. It lasts until the test ends.
static Scene *loop_of(const char *code, SiteId sampled, MakeTrip *make, uint64_t setting)
{
    Scene *scene = scene_new(code);

    g_test_queue_destroy((GDestroyNotify)scene_free, scene);
    for (uint64_t i = 0; i < (uint64_t)WINDOWS * TRIPS; i++) {
        Trip trip = make(scene, i, setting);

        scene_run(scene, 0, scene->profile->sites->len - 1, trip.addresses);
        if (i % TRIPS == TRIPS - 1)
            scene_end_window(scene, (ThreadId)(i / TRIPS % 2));
    }
    scene_sample(scene, sampled, SAMPLE_SKIDDED, 1000);
    return scene;
}

static Scene *in_one_thread(Scene *scene)
{
    for (guint i = 0; i < scene->profile->windows->len; i++)
        profile_window(scene->profile, i)->thread = 0;
    return scene;
}

static const Hotspot *first_hotspot(Scene *scene)
{
    const Hotspot *hotspot = scene_report(scene, &(ReportOptions){ 0 })->hotspots->pdata[0];

    g_test_message("%s %s", cause_id(hotspot->cause), hotspot->explanation);
    return hotspot;
}

static const Finding *first_finding(Scene *scene)
{
    first_hotspot(scene);
    return scene->report->findings->pdata[0];
}

#define assert_pattern(scene, id) g_assert_cmpstr(pattern_id(first_hotspot(scene)->pattern), ==, id)

#define assert_near_miss(scene, wanted_cause)                                \
    do {                                                                     \
        const Finding *first = first_finding(scene);                         \
                                                                             \
        g_assert_cmpstr(cause_id(first->cause), ==, cause_id(wanted_cause)); \
        g_assert_cmpstr(pattern_id(first->pattern), ==, NULL);               \
    } while (0)

static Trip fixed(G_GNUC_UNUSED Scene *scene, G_GNUC_UNUSED uint64_t number, uint64_t apart)
{
    return (Trip){ { DATA, DATA + apart, DATA + 2 * apart } };
}

// Each window is far along the array from the last, so that no cache holds it.
static Trip sweep(G_GNUC_UNUSED Scene *scene, uint64_t number, uint64_t stride)
{
    uint64_t addr = DATA + number / TRIPS * 64 * MIB + number % TRIPS * stride;

    return (Trip){ { addr, addr + 32 } };
}

// Each window walks down another column.
static Trip columns(Scene *scene, uint64_t number, uint64_t pitch)
{
    return (Trip){ { sweep(scene, number, pitch).addresses[0] + number / TRIPS * 8 } };
}

static Trip random_elements(Scene *scene, G_GNUC_UNUSED uint64_t number, uint64_t second_field)
{
    uint64_t addr = DATA + (uint64_t)g_rand_int(scene->random) % MIB * 256;

    return (Trip){ { addr, addr + second_field } };
}

static Scene *on_huge_pages(Scene *scene)
{
    profile_add_region(scene->profile, (Region){ 0, DATA, OTHER, .huge_pages = true });
    return in_one_thread(scene);
}

static void test_sparse_struct(void)
{
    const char *one_field = "add rax, [rcx]; add rcx, rbx; jnz 0";
    const char *two_fields = "mov rax, [rcx]; add rax, [rcx+rbx]; imul rcx, rsi; jnz 0";

    assert_pattern(on_huge_pages(loop_of(one_field, 1, sweep, 128)), "sparse-struct");
    assert_near_miss(on_huge_pages(loop_of(one_field, 1, columns, 128)), CAUSE_CACHE_MISS);
    assert_near_miss(
        on_huge_pages(
            loop_of("vaddps ymm0, ymm1, [rcx]; vaddps ymm2, ymm1, [rcx+32]; add rcx, 128; jnz 0", 1,
                    sweep, 128)),
        CAUSE_CACHE_MISS);
    assert_pattern(on_huge_pages(loop_of(two_fields, 1, random_elements, 128)), "sparse-struct");
    assert_near_miss(on_huge_pages(loop_of(two_fields, 1, random_elements, 8)), CAUSE_CACHE_MISS);
}

static Trip same_rows(G_GNUC_UNUSED Scene *scene, uint64_t number, uint64_t pitch)
{
    uint64_t rows = pitch == 4096 ? 256 : 1000;

    return (Trip){ { DATA + number % rows * pitch + number / rows % 16 * 4 } };
}

// The near miss has too many rows for the first-level cache, however they are spread.
static void test_set_conflict(void)
{
    const char *code = "mov eax, [rdi+rax]; imul eax, ebx; add rdi, rsi; jnz 0";

    assert_pattern(on_huge_pages(loop_of(code, 1, same_rows, 4096)), "set-conflict");
    assert_near_miss(on_huge_pages(loop_of(code, 1, same_rows, 4096 + 64)), CAUSE_CACHE_MISS);
}

static Trip own_words(G_GNUC_UNUSED Scene *scene, uint64_t number, uint64_t apart)
{
    return (Trip){ { DATA + number / TRIPS % 2 * apart } };
}

// Each window sees a thread at another word of an array that both go through.
static Trip moving_word(G_GNUC_UNUSED Scene *scene, uint64_t number, uint64_t apart)
{
    return (Trip){ { DATA + number / TRIPS * apart } };
}

static void test_false_sharing(void)
{
    const char *code = "lock add qword ptr [rdi], 1; dec rsi; jnz 0";

    assert_pattern(loop_of(code, 1, own_words, 16), "false-sharing");
    assert_near_miss(loop_of(code, 1, own_words, 0), CAUSE_CONTENTION);
    assert_near_miss(loop_of(code, 1, moving_word, 8), CAUSE_CONTENTION);
}

// The near misses are a binary search, where the load only decides the next address, and a hash.
static void test_pointer_chase(void)
{
    Scene *field_first =
        on_huge_pages(loop_of("add rdx, [rax+8]; mov rax, [rax]; jnz 0", 1, random_elements, 8));

    assert_pattern(field_first, "pointer-chase");
    g_assert_nonnull(strstr(first_finding(field_first)->explanation, "`mov rax, [rax]`"));
    assert_near_miss(on_huge_pages(loop_of("cmp [rax], rdx; cmovb rax, rbx; add rbx, rcx; jnz 0", 1,
                                           random_elements, 0)),
                     CAUSE_CACHE_MISS);
    assert_near_miss(
        on_huge_pages(loop_of("mov rdx, [rbx+rax]; xor rax, rdx; jnz 0", 1, random_elements, 0)),
        CAUSE_CACHE_MISS);
}

static Trip counted_bytes(G_GNUC_UNUSED Scene *scene, uint64_t number, uint64_t step)
{
    return (Trip){ { DATA + number % 1024 * step, OTHER } };
}

// The near miss updates a variable through a pointer that it reloads.
static void test_repeated_counter(void)
{
    assert_pattern(in_one_thread(loop_of(
                       "movzx eax, byte ptr [rsi]; add dword ptr [rdi+rax*4], 1; inc rsi; jnz 0", 2,
                       counted_bytes, 1)),
                   "repeated-counter");
    assert_near_miss(in_one_thread(loop_of("mov rax, [rsi]; add dword ptr [rax], 1; dec rcx; jnz 0",
                                           2, counted_bytes, 0)),
                     CAUSE_STORE_FORWARD);
}

static void test_false_dependency(void)
{
    assert_pattern(loop_of("sqrtsd xmm0, xmm1; dec rsi; jnz 0", 1, fixed, 0), "false-dependency");
    assert_pattern(
        loop_of("vcvtsi2sd xmm0, xmm0, rsi; vmulsd xmm0, xmm0, xmm1; dec rsi; jnz 0", 2, fixed, 0),
        "false-dependency");
    assert_near_miss(loop_of("sqrtsd xmm0, xmm0; dec rsi; jnz 0", 1, fixed, 0), CAUSE_DIVIDE);
}

// In the near miss, the multiply uses the bits that the move keeps.
static void test_false_dependency_of_a_narrow_register(void)
{
    assert_pattern(loop_of("mov ax, bx; imul ax, cx; dec rsi; jnz 0", 2, fixed, 0),
                   "false-dependency");
    assert_near_miss(loop_of("mov ax, bx; imul eax, ecx; dec rsi; jnz 0", 2, fixed, 0),
                     CAUSE_LATENCY);
}

static Trip image_pixels(G_GNUC_UNUSED Scene *scene, uint64_t number, uint64_t size)
{
    return (Trip){ { OTHER, DATA + number % TRIPS * size, OTHER + 8 } };
}

// A 4-byte store cannot change a pointer, and a stack slot is reloaded for want of registers.
static void test_alias_reload(void)
{
    const char *format = "mov rdx, [%s]; mov [rdx+rax], %s; inc rax; cmp rax, [rdi+8]; jb 0";
    g_autofree char *bytes = g_strdup_printf(format, "rdi", "sil");
    g_autofree char *words = g_strdup_printf(format, "rdi", "esi");
    g_autofree char *spilled = g_strdup_printf(format, "rsp", "sil");

    assert_pattern(in_one_thread(loop_of(bytes, 0, image_pixels, 1)), "alias-reload");
    assert_near_miss(in_one_thread(loop_of(words, 0, image_pixels, 4)), CAUSE_THROUGHPUT);
    assert_near_miss(in_one_thread(loop_of(spilled, 0, image_pixels, 1)), CAUSE_THROUGHPUT);
}

static Trip scattered_store(G_GNUC_UNUSED Scene *scene, uint64_t number,
                            G_GNUC_UNUSED uint64_t unused)
{
    return (Trip){ { DATA + number % 256 * 4, OTHER + number * 37 % 256 * 4 } };
}

// The near misses lack the mitigation, and know the store's address early.
static void test_store_bypass_off(void)
{
    Scene *late = in_one_thread(loop_of(
        "mov edx, [rcx+rax*4]; mov [rsi+rdx*4], eax; inc rax; jnz 0", 2, scattered_store, 0));
    Scene *early = in_one_thread(loop_of(
        "mov edx, [rcx+rax*4]; mov [rsi+rax*4], edx; inc rax; jnz 0", 2, scattered_store, 0));

    assert_pattern(late, NULL);
    late->profile->machine.store_bypass_disabled = early->profile->machine.store_bypass_disabled =
        1;
    assert_pattern(late, "store-bypass-off");
    assert_pattern(early, NULL);
}

static void test_vm_exit(void)
{
    Scene *trapping = loop_of("cpuid; dec rsi; jnz 0", 1, fixed, 0);
    Scene *serialising = loop_of("lfence; dec rsi; jnz 0", 1, fixed, 0);

    assert_near_miss(trapping, CAUSE_MICROCODE);
    trapping->profile->machine.virtual_machine = serialising->profile->machine.virtual_machine = 1;
    assert_pattern(trapping, "vm-exit");
    assert_near_miss(serialising, CAUSE_MICROCODE);
}

// Makes the last instruction jump to the first, whether its displacement has one byte or four.
static Scene *closed(Scene *scene)
{
    Site *last = profile_site(scene->profile, scene->profile->sites->len - 1);
    int32_t distance =
        (int32_t)(profile_site(scene->profile, 0)->elf_addr - last->elf_addr - last->length);
    size_t size = last->length == 2 ? 1 : sizeof distance;

    memcpy(last->bytes + last->length - size, &distance, size);
    return scene;
}

// The near misses count up to a limit in memory, and work while they check a flag.
static void test_spin_wait(void)
{
    assert_pattern(closed(loop_of("pause; mov eax, [rdi]; test eax, eax; jz 0", 1, fixed, 0)),
                   "spin-wait");
    assert_pattern(closed(loop_of("inc rcx; mov eax, [rdi]; test eax, eax; jz 0", 2, fixed, 0)),
                   "spin-wait");
    assert_pattern(closed(loop_of("inc rcx; cmp rcx, [rdi]; jb 0", 2, fixed, 0)), NULL);
    assert_pattern(
        closed(loop_of("xor rcx, rdx; mov eax, [rdi]; test eax, eax; jz 0", 2, fixed, 0)), NULL);
}

static Scene *calls_of(const char *body, SiteId sampled)
{
    g_autofree char *code = g_strdup_printf("call 0; jmp 0; %s; ret", body);
    Scene *scene = scene_new(code);

    g_test_queue_destroy((GDestroyNotify)scene_free, scene);
    for (int i = 0; i < TRIPS; i++) {
        scene_run(scene, 0, 0, (uint64_t[]){ DATA });
        scene_run(scene, 2, scene->profile->sites->len - 1, (uint64_t[]){ DATA });
        scene_run(scene, 1, 1, NULL);
    }
    scene->profile->machine.taken_branch_cycles = 2;
    for (SiteId site = 0; site < 3; site++)
        scene_sample(scene, site, SAMPLE_SKIDDED, 100);
    scene_sample(scene, sampled, SAMPLE_SKIDDED, 700);
    return scene;
}

static void test_library_call(void)
{
    assert_pattern(calls_of("lea eax, [rdi+1]", 2), "library-call");
    assert_pattern(calls_of("div rcx", 3), NULL);
}

static Scene *in_library(const char *function, Scene *scene)
{
    profile_object(scene->profile, 0)->path = profile_intern(scene->profile, "/usr/lib/libc.so.6");
    profile_function(scene->profile, 0)->name = profile_intern(scene->profile, function);
    return scene;
}

static Scene *plain_work(void)
{
    return loop_of("imul rax, rbx; dec rsi; jnz 0", 1, fixed, 0);
}

static void test_allocation(void)
{
    const char *names[] = { "_int_malloc", "__GI___libc_free", "malloc@plt",
                            "operator new(unsigned long)", "runtime.mallocgc" };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_pattern(in_library(names[i], plain_work()), "allocation");
    assert_pattern(in_library("malloc_trim_stats", plain_work()), NULL);
    assert_pattern(in_library("freeaddrinfo", plain_work()), NULL);
}

static void test_tls_lookup(void)
{
    assert_pattern(in_library("__tls_get_addr", plain_work()), "tls-lookup");
    assert_pattern(in_library("tls_get_message", plain_work()), NULL);
}

// The coarse clock is the same function without the counter.
static void test_clock_read(void)
{
    assert_pattern(in_library("clock_gettime", loop_of("rdtsc; dec rsi; jnz 0", 1, fixed, 0)),
                   "clock-read");
    assert_pattern(in_library("clock_gettime", plain_work()), NULL);
}

enum { WRITE = 1, FUTEX = 202 };

static Scene *in_the_kernel(int number, int third_argument)
{
    g_autofree char *code =
        g_strdup_printf("mov edx, %d; mov eax, %d; syscall; ret", third_argument, number);
    Scene *scene = scene_new(code);

    g_test_queue_destroy((GDestroyNotify)scene_free, scene);
    scene_sample(scene, 2, SAMPLE_SYSCALL, 1000);
    return scene;
}

static void test_small_io(void)
{
    assert_pattern(in_the_kernel(WRITE, 1), "small-io");
    assert_near_miss(in_the_kernel(WRITE, 65536), CAUSE_SYSCALL);
    assert_near_miss(in_the_kernel(FUTEX, 1), CAUSE_SYSCALL);
}

// The near misses are a lock that one thread takes, and a wait for a condition.
static void test_lock_contention(void)
{
    const char *code = "lock cmpxchg [rdi], edx; dec rsi; jnz 0";

    assert_pattern(in_library("pthread_mutex_lock", loop_of(code, 1, fixed, 0)), "lock-contention");
    assert_pattern(in_library("__lll_lock_wait", in_the_kernel(FUTEX, 2)), "lock-contention");
    assert_near_miss(in_library("pthread_mutex_lock", in_one_thread(loop_of(code, 1, fixed, 0))),
                     CAUSE_ATOMIC);
    assert_near_miss(in_library("pthread_cond_wait", in_the_kernel(FUTEX, 2)), CAUSE_SYSCALL);
}

static Scene *missing_loads(void)
{
    return on_huge_pages(loop_of("mov rax, [rcx]; imul rcx, rsi; jnz 0", 1, random_elements, 0));
}

static void test_gos_collector_is_not_told_to_prefetch(void)
{
    g_assert_nonnull(strstr(first_finding(missing_loads())->advice, "prefetch"));

    const char *advice = first_finding(in_library("runtime.scanobject", missing_loads()))->advice;
    g_assert_null(strstr(advice, "prefetch"));
    g_assert_nonnull(strstr(advice, "GOGC"));
}

static void test_no_managed_language_gets_advice_that_needs_c(void)
{
    g_autoptr(GRegex) needs_c = g_regex_new(
        "madvise|MAP_|prefetch|alignas|restrict|-f[a-z]|MXCSR|CLOCK_|lfence|xor", 0, 0, NULL);

    for (Pattern pattern = PATTERN_NONE + 1; pattern < PATTERN_COUNT; pattern++) {
        g_assert_nonnull(advice_for_pattern(pattern, LANGUAGE_C));
        for (Language language = LANGUAGE_GO; language < LANGUAGE_COUNT; language++)
            g_assert_false(g_regex_match(needs_c, advice_for_pattern(pattern, language), 0, NULL));
    }
    g_assert_nonnull(strstr(advice_for_cause(CAUSE_TLB_MISS, LANGUAGE_JAVA, "madvise"), "-XX:"));
    g_assert_cmpstr(advice_for_cause(CAUSE_TLB_MISS, LANGUAGE_RUST, "madvise"), ==, "madvise");
}

static bool warns_of(Scene *scene, const char *words)
{
    const GPtrArray *warnings = scene_report(scene, &(ReportOptions){ 0 })->warnings;

    for (guint i = 0; i < warnings->len; i++)
        if (strstr(warnings->pdata[i], words))
            return true;
    return false;
}

static void test_jit_code_without_names_says_which_flag_gives_them(void)
{
    Scene *scene = missing_loads();

    profile_object(scene->profile, 0)->kind = OBJECT_JIT;
    profile_add_object(scene->profile,
                       (Object){ .path = "/opt/jdk/lib/server/libjvm.so", .bits = 64 });
    g_assert_false(warns_of(scene, "DumpPerfMapAtExit"));
    profile_function(scene->profile, 0)->name = NULL;
    g_assert_true(warns_of(scene, "DumpPerfMapAtExit"));
    g_assert_null(strstr(first_hotspot(scene)->advice, "prefetch"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/patterns/sparse-struct", test_sparse_struct);
    g_test_add_func("/patterns/set-conflict", test_set_conflict);
    g_test_add_func("/patterns/false-sharing", test_false_sharing);
    g_test_add_func("/patterns/pointer-chase", test_pointer_chase);
    g_test_add_func("/patterns/repeated-counter", test_repeated_counter);
    g_test_add_func("/patterns/false-dependency", test_false_dependency);
    g_test_add_func("/patterns/false-dependency-of-a-narrow-register",
                    test_false_dependency_of_a_narrow_register);
    g_test_add_func("/patterns/alias-reload", test_alias_reload);
    g_test_add_func("/patterns/store-bypass-off", test_store_bypass_off);
    g_test_add_func("/patterns/vm-exit", test_vm_exit);
    g_test_add_func("/patterns/spin-wait", test_spin_wait);
    g_test_add_func("/patterns/library-call", test_library_call);
    g_test_add_func("/patterns/allocation", test_allocation);
    g_test_add_func("/patterns/tls-lookup", test_tls_lookup);
    g_test_add_func("/patterns/clock-read", test_clock_read);
    g_test_add_func("/patterns/small-io", test_small_io);
    g_test_add_func("/patterns/lock-contention", test_lock_contention);
    g_test_add_func("/patterns/go-collector", test_gos_collector_is_not_told_to_prefetch);
    g_test_add_func("/patterns/managed-advice", test_no_managed_language_gets_advice_that_needs_c);
    g_test_add_func("/patterns/jit-without-names",
                    test_jit_code_without_names_says_which_flag_gives_them);
    return g_test_run();
}
