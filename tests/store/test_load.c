#include "profile/trace.h"
#include "store/recording.h"

#include <sqlite3.h>

// The bytes of the version 1 recording, after `edit`, which is SQL.
static GBytes *edited_recording(const char *edit)
{
    g_autofree char *script = NULL;
    sqlite3 *database;
    sqlite3_int64 size;

    g_assert_true(g_file_get_contents(TESTS_DIR "/store/version1.sql", &script, NULL, NULL));
    sqlite3_open(":memory:", &database);
    g_assert_cmpint(sqlite3_exec(database, script, NULL, NULL, NULL), ==, SQLITE_OK);
    g_assert_cmpint(sqlite3_exec(database, edit, NULL, NULL, NULL), ==, SQLITE_OK);

    void *data = sqlite3_serialize(database, "main", &size, 0);
    sqlite3_close(database);
    return g_bytes_new_with_free_func(data, (size_t)size, sqlite3_free, data);
}

static Profile *load(GBytes *bytes, GError **error)
{
    return recording_load(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

static void assert_refused(GBytes *bytes, const char *reason)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(load(bytes, &error));
    if (!strstr(error->message, reason))
        g_test_fail_printf("expected '%s', got '%s'", reason, error->message);
}

static void test_version_1_loads(void)
{
    g_autoptr(GBytes) bytes = edited_recording("");
    g_autoptr(Profile) profile = load(bytes, NULL);
    g_autoptr(Trace) trace = trace_unpack(profile_window(profile, 0)->trace, 4, NULL);
    const Tally *tally = profile->tallies->pdata[1];

    g_assert_true(tally->sample.site == 1 && tally->sample.stack == 1);
    g_assert_cmpuint(g_array_index(profile->counts, Count, 0).executions, ==, 70);
    g_assert_cmpfloat(g_array_index(profile->observations, Observation, 0).value, ==, 75);
    g_assert_cmpfloat(g_array_index(profile->experiments, Experiment, 0).high, ==, 0.5);
    g_assert_cmpint(g_array_index(profile->experiments, Experiment, 0).remedy, ==,
                    REMEDY_LOAD_HITS);
    g_assert_true(tally->count == 2 && tally->weight == 500000);
    g_assert_cmphex(g_array_index(trace->accesses, Access, 0).runtime_addr, ==, 0x5000);
    g_assert_cmpint(profile_window(profile, 1)->end, ==, WINDOW_SPIN);
    g_assert_true(!profile->types.types->len && !profile->operands->len);
    g_assert_cmpfloat(profile->machine.l2_bytes, ==, machine_typical().l2_bytes);
}

static void test_a_table_from_a_later_release_may_be_absent(void)
{
    g_autoptr(GBytes) bytes = edited_recording("DROP TABLE regions");
    g_autoptr(Profile) profile = load(bytes, NULL);

    g_assert_cmpuint(profile->regions->len, ==, 0);
}

static void test_each_kind_of_damage_is_named(void)
{
    static const struct {
        const char *edit, *reason;
    } cases[] = {
        { "PRAGMA application_id = 1", "not an unskid recording" },
        { "PRAGMA user_version = 3", "format version 3" },
        { "DROP TABLE regions; CREATE VIEW regions AS WITH RECURSIVE n(x) AS "
          "(SELECT 1 UNION ALL SELECT x FROM n) SELECT max(x) FROM n",
          "'regions' is not a table" },
        { "ALTER TABLE sites ADD extra", "'sites' is not a table" },
        { "DELETE FROM run", "exactly one run" },
        { "UPDATE run SET finished = 2", "bad finished" },
        { "DELETE FROM sites WHERE id = 1", "row 1 of its table 'sites' has a bad id" },
        { "UPDATE sites SET object = 1", "bad object" },
        { "UPDATE sites SET object = NULL", "bad object" },
        { "UPDATE sites SET frame = -1", "bad frame" },
        { "UPDATE sites SET code = zeroblob(16)", "bad code" },
        { "UPDATE sites SET elf_addr = 'x'", "bad elf_addr" },
        { "UPDATE objects SET kind = 99", "bad kind" },
        { "UPDATE objects SET bits = 16", "'objects' has a bad content" },
        { "UPDATE threads SET pid = 1 << 31", "bad pid" },
        { "UPDATE machine SET value = 9e999", "bad value" },
        { "UPDATE frames SET inlined_at = id", "bad inlined_at" },
        { "UPDATE stacks SET caller = 1 - id", "bad caller" },
        { "UPDATE stacks SET caller = NULL", "'stacks' has a bad content" },
        { "WITH RECURSIVE n(id) AS (SELECT 2 UNION ALL SELECT id + 1 FROM n WHERE id < 2000) "
          "INSERT INTO stacks SELECT id, 1, id - 1 FROM n",
          "bad depth" },
        { "UPDATE experiments SET variant = 'x'", "'experiments' has a bad content" },
        { "UPDATE samples SET count = 4", "'samples' has a bad content" },
        { "UPDATE samples SET count = 1 << 30", "bad count" },
        { "DELETE FROM events", "'samples' has a bad content" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) bytes = edited_recording(cases[i].edit);

        assert_refused(bytes, cases[i].reason);
    }
}

static void test_a_cut_file_is_called_truncated(void)
{
    g_autoptr(GBytes) whole = edited_recording("");

    for (size_t size = 0; size < g_bytes_get_size(whole); size += 37) {
        g_autoptr(GBytes) start = g_bytes_new(g_bytes_get_data(whole, NULL), size);

        assert_refused(start, size ? "truncated" : "not a recording");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/recording/load/version-1", test_version_1_loads);
    g_test_add_func("/recording/load/absent-table",
                    test_a_table_from_a_later_release_may_be_absent);
    g_test_add_func("/recording/load/damage", test_each_kind_of_damage_is_named);
    g_test_add_func("/recording/load/truncated", test_a_cut_file_is_called_truncated);
    return g_test_run();
}
