#include "base/name.h"

#include <glib.h>

static void test_a_short_name_drops_parameters_and_template_arguments(void)
{
    static const char *const cases[][2] = {
        { "probe", "probe" },
        { "db::Table<int, std::less<int> >::find(int const&) const", "db::Table::find" },
        { "(anonymous namespace)::step(void (*)(int))", "(anonymous namespace)::step" },
        { "Less::operator()(int, int) const", "Less::operator()" },
        { "operator<<(Out&, Row const&)", "operator<<" },
        { "Row::operator<(Row const&) const", "Row::operator<" },
        { "std::operator< <char, std::allocator<char> >", "std::operator<" },
        { "std::operator<< <std::char_traits<char> >", "std::operator<<" },
        { "Handle::operator->() const", "Handle::operator->" },
        { "<Table as Drop>::drop", "<Table as Drop>::drop" },
        { "map::<impl Map<K>>::entry", "map::<impl Map>::entry" },
        { "main.(*Table).Find", "main.(*Table).Find" },
        { "py::<lambda>:/app/main.py", "py::<lambda>:/app/main.py" },
        { "JS:a < b", "JS:a < b" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = name_shorten(cases[i][0]);

        g_assert_cmpstr(name, ==, cases[i][1]);
    }
}

static void test_a_function_is_found_by_its_plain_name(void)
{
    g_assert_true(name_matches("db::Table<int>::find(int) const", "find"));
    g_assert_true(name_matches("db::Table<int>::find(int) const", "Table::find"));
    g_assert_true(name_matches("db::Table<int>::find(int)", "db::Table<int>::find(int)"));
    g_assert_true(name_matches("db::Table<int>::find(int)", "db::Table<int>::find"));
    g_assert_true(name_matches("probe.constprop.0", "probe()"));
    g_assert_true(name_matches("Less::operator()(int, int)", "operator()"));
    g_assert_false(name_matches("probe_slowly", "probe"));
    g_assert_false(name_matches("reprobe", "probe"));
    g_assert_false(name_matches("probe::start()", "probe"));
    g_assert_false(name_matches("start(probe)", "probe"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/names/short", test_a_short_name_drops_parameters_and_template_arguments);
    g_test_add_func("/names/matches", test_a_function_is_found_by_its_plain_name);
    return g_test_run();
}
