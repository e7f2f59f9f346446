// --layout TYPE: one struct as pahole draws it, with how the program uses each field.
#include "base/units.h"
#include "report/type_layout.h"
#include "view/text/text.h"
#include "view/words.h"

#include <inttypes.h>

enum { MOST_GROUPS = 6, MOST_ALLOCATIONS = 3, FIELD_COLUMN = 53, PLAN_FIELD_COLUMN = 16 };
enum { MOST_TYPE_COLUMNS = 32 };

#define LEAST_GROUP_PART 0.01

// "char name[64]" for the type "char[64]".
static void add_declaration(Page *page, const LayoutField *field, Style style)
{
    const char *bounds =
        g_str_has_suffix(field->type, "]") && *field->type != '[' ? strchr(field->type, '[') : NULL;
    g_autofree char *type =
        bounds ? g_strndup(field->type, (gsize)(bounds - field->type)) : g_strdup(field->type);
    g_autofree char *width = field->bits ? g_strdup_printf(":%u", field->bits) : NULL;

    g_strchomp(type);
    page_add_clipped(page, STYLE_FAINT, page->column + MOST_TYPE_COLUMNS, type);
    page_add(page, STYLE_FAINT, "%s", g_str_has_suffix(type, "*") ? "" : " ");
    page_add(page, style, "%s", field->name);
    page_add(page, STYLE_FAINT, "%s", width ?: bounds ?: "");
}

static Quantity figure_or_blank(uint64_t count)
{
    return count ? units_count(count) : (Quantity){ "" };
}

static void add_field(Page *page, const LayoutField *field)
{
    page_add(page, STYLE_PLAIN, "%6" PRIu64 " %5" PRIu64 " %10s %10s %7s ", field->offset,
             field->size, figure_or_blank(field->reads).text, figure_or_blank(field->writes).text,
             figure_or_blank(field->threads->len).text);
    page_add(page, STYLE_BLAME, "%7s", field->share > 0 ? units_percent(field->share).text : "");
    page_pad(page, MAX(FIELD_COLUMN, page->column + 1));
    add_declaration(page, field, field->threads->len ? STYLE_STRONG : STYLE_PLAIN);
    page_newline(page);
}

// Says which line the row at `offset` starts in, if the row before it started in another.
static void add_boundary(Page *page, uint64_t offset, uint64_t *line)
{
    if (offset / LAYOUT_LINE_BYTES == *line)
        return;
    *line = offset / LAYOUT_LINE_BYTES;
    page_line(page, STYLE_FAINT, "--- cache line %" PRIu64 ", from offset %" PRIu64 " ---", *line,
              *line * LAYOUT_LINE_BYTES);
}

static void add_fields(Page *page, const TypeLayout *layout)
{
    uint64_t line = UINT64_MAX;
    guint next_hole = 0;

    page_line(page, STYLE_FAINT, "offset  size      reads     writes threads   blame   field");
    for (guint i = 0; i <= layout->fields->len; i++) {
        const LayoutField *field = i < layout->fields->len ? type_layout_field(layout, i) : NULL;

        for (; next_hole < layout->holes->len; next_hole++) {
            LayoutHole hole = g_array_index(layout->holes, LayoutHole, next_hole);

            if (field && hole.offset > field->offset)
                break;
            add_boundary(page, hole.offset, &line);
            page_add(page, STYLE_FAINT, "%6" PRIu64 " %5" PRIu64, hole.offset, hole.size);
            page_pad(page, FIELD_COLUMN);
            page_line(page, STYLE_WARNING, field ? "(hole)" : "(padding)");
        }
        if (field) {
            add_boundary(page, field->offset, &line);
            add_field(page, field);
        }
    }
}

static void add_heading(Page *page, const TypeLayout *layout)
{
    uint64_t unused = 0, lines = (layout->size + LAYOUT_LINE_BYTES - 1) / LAYOUT_LINE_BYTES;

    for (guint i = 0; i < layout->holes->len; i++)
        unused += g_array_index(layout->holes, LayoutHole, i).size;
    page_newline(page);
    page_add(page, STYLE_STRONG, "%s: ", layout->name);
    page_paragraph(page, 0,
                   "%s bytes in %s cache line%s, with %s byte%s of holes and padding. It has %s of "
                   "the blame: %s for misses, and %s for lines that threads share.",
                   units_count(layout->size).text, units_count(lines).text, words_plural(lines),
                   units_count(unused).text, words_plural(unused),
                   units_percent(layout->share).text, units_percent(layout->miss_share).text,
                   units_percent(layout->contention_share).text);
    page_newline(page);
}

static void add_groups(Page *page, const TypeLayout *layout)
{
    page_newline(page);
    page_line(page, STYLE_FAINT, "misses  visits  bytes  lines  fields used together");
    for (guint i = 0; i < MIN(layout->groups->len, MOST_GROUPS); i++) {
        const FieldGroup *group = type_layout_group(layout, i);
        g_autofree char *list = type_layout_list(layout, group->fields, false);

        if (group->visits < LEAST_GROUP_PART &&
            group->miss_share <= LEAST_GROUP_PART * layout->miss_share)
            continue;
        page_add(page, STYLE_BLAME, "%6s  ", units_percent(group->miss_share).text);
        page_add(page, STYLE_PLAIN, "%6s  %5.0f  %5.1f  ", units_percent(group->visits).text,
                 group->bytes, group->lines);
        page_paragraph(page, page->column, "%s", list);
    }
}

static void add_part(Page *page, const TypeLayout *layout, const LayoutPlan *plan, uint32_t part)
{
    g_autoptr(GArray) fields = plan_part_fields(plan, part);
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < fields->len; i++) {
        guint index = g_array_index(fields, guint, i);

        g_string_append_printf(list, "%s%s@%" PRIu64, i ? ", " : "",
                               type_layout_field(layout, index)->name,
                               plan_place(plan, index)->offset);
    }
    page_add(page, STYLE_FAINT, "%8s bytes:", units_count(plan_part_size(plan, part)).text);
    page_paragraph(page, PLAN_FIELD_COLUMN, "%s", list->str);
}

static void add_plan(Page *page, const TypeLayout *layout, const LayoutPlan *plan)
{
    page_newline(page);
    if (!plan->gains) {
        page_add(page, STYLE_FAINT, "No gain predicted: ");
        page_paragraph(page, PROSE_COLUMN, "%s.", plan->change);
        return;
    }
    page_add(page, STYLE_GOOD, "Predicted to save %s: ", units_percent(plan->saving).text);
    page_paragraph(page, PROSE_COLUMN, "%s.", plan->change);
    for (uint32_t part = 0; part < plan->part_sizes->len; part++)
        add_part(page, layout, plan, part);
}

static void add_allocations(Page *page, const View *view, const TypeLayout *layout)
{
    for (guint i = 0; i < MIN(layout->allocations->len, MOST_ALLOCATIONS); i++) {
        g_autofree char *label =
            place_site_label(view->profile, g_array_index(layout->allocations, SiteId, i));

        if (!i)
            page_newline(page);
        page_line(page, STYLE_PLAIN, "Allocated in %s", label);
    }
}

void text_add_layout(Page *page, const View *view)
{
    const TypeLayout *layout = view->layout;

    add_heading(page, layout);
    add_fields(page, layout);
    add_allocations(page, view, layout);
    if (layout->groups->len)
        add_groups(page, layout);
    for (guint i = 0; i < layout->plans->len; i++)
        add_plan(page, layout, type_layout_plan(layout, i));
    if (layout->plans->len)
        return;
    page_newline(page);
    page_paragraph(page, 0, "%s",
                   layout->groups->len || layout->is_union
                       ? "No other layout is worth trying."
                       : "Other layouts need trace windows that show where its objects are, and "
                         "this profile has none.");
}
