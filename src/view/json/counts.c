// The counts in the JSON report.
#include "view/json/counts.h"
#include "report/reconcile.h"

#include <math.h>

static json_object *put_work(json_object *json, const Report *report, const Work *work)
{
    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++)
        json_put(json, work_id(kind),
                 counted_knows(report, kind) ? json_count(work->of[kind]) : NULL);
    return json;
}

void counts_put_site(json_object *json, const Report *report, const Blamed *blamed)
{
    const Counted *counted = report->counted;

    if (!counted) {
        static const char *const fixed_keys[] = { "executions", "loads", "stores",
                                                  "ns_per_execution" };

        for (size_t i = 0; i < G_N_ELEMENTS(fixed_keys); i++)
            json_put(json, fixed_keys[i], NULL);
        return;
    }
    const Work *work = &counted->of_site[blamed->site];
    uint64_t executions = work->of[WORK_INSTRUCTIONS];

    put_work(json, report, work);
    json_put(json, "ns_per_execution",
             json_number(counted_each(counted->ns, blamed->share, executions)));
    json_put(json, "cycles_per_execution",
             json_number(counted_each(counted->cycles, blamed->share, executions)));
}

static void put_iterations(json_object *json, const Counted *counted, const CountedLoop *loop)
{
    json_put(json, "entries", json_count(loop->entries));
    json_put(json, "iterations", json_count(loop->iterations));
    json_put(json, "ns_per_iteration",
             json_number(counted_each(counted->ns, loop->share, loop->iterations)));
    json_put(json, "cycles_per_iteration",
             json_number(counted_each(counted->cycles, loop->share, loop->iterations)));
    json_put(json, "instructions_per_cycle", json_number(counted_ipc(counted, loop)));
}

void counts_put_row(json_object *json, const View *view, const RollupRow *row)
{
    const Counted *counted = view->report->counted;

    if (!counted || !rollup_has_work(view->options.by))
        return;
    put_work(json, view->report, &row->work);
    if (view->options.by == ROLLUP_LOOP)
        put_iterations(json, counted, &counted->of_loop[row->key]);
}

static json_object *touched_json(const GArray *all)
{
    json_object *list = all ? json_object_new_array() : NULL;

    for (guint i = 0; all && i < all->len; i++) {
        const Touched *touched = &g_array_index(all, Touched, i);
        json_object *json = json_object_new_object();

        json_put(json, "name", json_owned_text(counts_touched_label(touched)));
        json_put(json, "bytes", json_nonzero(touched->bytes));
        json_put(json, "read", json_object_new_boolean(touched->loads > 0));
        json_put(json, "written", json_object_new_boolean(touched->stores > 0));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *loop_json(const View *view, LoopId id)
{
    const Counted *counted = view->report->counted;
    const Loop *loop = loops_get(counted->loops, id);
    json_object *json = json_site(view->profile, loop->first);

    json_put_place(json, view_loop_place(view, loop));
    json_put(json, "share",
             json_number(view->report->tallies->len ? counted->of_loop[id].share : NAN));
    put_work(json, view->report, &counted->of_loop[id].work);
    put_iterations(json, counted, &counted->of_loop[id]);
    json_put(json, "memory", touched_json(counted->of_loop[id].touched));
    return json;
}

static json_object *ledger_json(const View *view, const LedgerRow *row)
{
    static const char *const ids[PART_COUNT] = { "program", "libraries", "start-up", "exit" };
    json_object *json = json_object_new_object();

    json_put(json, "part", json_text(row->loop == NO_ID ? ids[row->part] : "loop"));
    json_put(json, "name", json_owned_text(counts_ledger_label(view, row)));
    return put_work(json, view->report, &row->work);
}

// json_number() has too few digits for a count.
static json_object *amount_json(double amount)
{
    return amount == round(amount) && fabs(amount) < 0x1p63 ? json_object_new_int64((int64_t)amount)
                                                            : json_number(amount);
}

static json_object *put_range(json_object *json, double low, double high)
{
    json_put(json, "low", amount_json(low));
    json_put(json, "high", amount_json(high));
    return json;
}

static json_object *sources_json(const GArray *sources)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < sources->len; i++) {
        const Source *source = &g_array_index(sources, Source, i);
        json_object *json = json_object_new_object();
        bool sized = source->basis != BASIS_UNSIZED;

        json_put(json, "basis", json_text(basis_id(source->basis)));
        json_put(json, "text", json_text(source->text));
        json_object_array_add(
            list, put_range(json, sized ? source->low : NAN, sized ? source->high : NAN));
    }
    return list;
}

static json_object *reconciled_json(const Reconciled *at)
{
    json_object *json = json_object_new_object();
    const Observation *observed = at->observation;

    json_put(json, "event", json_text(observed->event));
    json_put(json, "meaning", json_text(at->meaning));
    json_put(json, "observed",
             observed->state == OBSERVED_VALUE ? amount_json(observed->value) : NULL);
    json_put(json, "running", json_number(observed->running));
    json_put(json, "system_wide", json_object_new_boolean(observed->system_wide));
    json_put(json, "problem", json_text(at->problem));
    json_put(json, "exact", at->problem ? NULL : json_count(at->exact));
    json_put(json, "difference", at->problem ? NULL : amount_json(at->difference));
    json_put(json, "sources", sources_json(at->sources));
    json_put(json, "remainder",
             at->problem
                 ? NULL
                 : put_range(json_object_new_object(), at->remainder_low, at->remainder_high));
    json_put(json, "command", json_text(at->command));
    return json;
}

static json_object *totals_json(const Report *report)
{
    const Counting *counting = &report->profile->counting;
    json_object *json = put_work(json_object_new_object(), report, &report->counted->total);

    json_put(json, "complete", json_object_new_boolean(counting->complete));
    json_put(json, "threads", json_count(counting->threads));
    json_put(json, "processes", json_count(counting->processes));
    json_put(json, "page_faults_with_overhead", json_count(counting->kernel_faults));
    json_put(json, "wall_ns", json_count(counting->wall_ns));
    return json;
}

void counts_write_json(JsonWriter *writer, const View *view)
{
    const Counted *counted = view->report->counted;

    if (!counted)
        return;
    json_writer_member(writer, "counts", totals_json(view->report));
    json_writer_begin_array(writer, "loops");
    for (guint i = 0; i < counted->hot_loops->len; i++)
        json_writer_element(writer, loop_json(view, g_array_index(counted->hot_loops, LoopId, i)));
    json_writer_end_array(writer);
    json_writer_begin_array(writer, "ledger");
    for (guint i = 0; i < counted->ledger->len; i++)
        json_writer_element(writer,
                            ledger_json(view, &g_array_index(counted->ledger, LedgerRow, i)));
    json_writer_end_array(writer);
    json_writer_begin_array(writer, "observed");
    for (guint i = 0; i < counted->reconciled->len; i++)
        json_writer_element(writer, reconciled_json(counted->reconciled->pdata[i]));
    json_writer_end_array(writer);
}
