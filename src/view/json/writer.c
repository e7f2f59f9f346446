#include "view/json/writer.h"

#include "view/page.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void append_escape(GString *out, gunichar character)
{
    g_autofree gunichar2 *units = g_ucs4_to_utf16(&character, 1, NULL, NULL, NULL);

    for (const gunichar2 *unit = units; *unit; unit++)
        g_string_append_printf(out, "\\u%04x", *unit);
}

// json-c escapes only what JSON requires. Whatever else needs it can only stand in a string.
static void append_value(JsonWriter *writer, json_object *value)
{
    const char *pending = json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN |
                                                                    JSON_C_TO_STRING_NOSLASHESCAPE);

    for (const char *at = pending; *at; at = g_utf8_next_char(at)) {
        if (*at == '<' ? writer->in_html
                       : !g_ascii_isprint(*at) && page_hides(g_utf8_get_char(at))) {
            g_string_append_len(writer->out, pending, at - pending);
            append_escape(writer->out, g_utf8_get_char(at));
            pending = g_utf8_next_char(at);
        }
    }
    g_string_append(writer->out, pending);
    json_object_put(value);
    writer->separator = ",\n";
}

JsonWriter json_writer_begin(GString *out, bool in_html)
{
    return (JsonWriter){ out, in_html, .separator = "{\n" };
}

void json_writer_member(JsonWriter *writer, const char *key, json_object *value)
{
    g_string_append_printf(writer->out, "%s\"%s\": ", writer->separator, key);
    append_value(writer, value);
}

void json_writer_begin_array(JsonWriter *writer, const char *key)
{
    g_string_append_printf(writer->out, "%s\"%s\": [", writer->separator, key);
    writer->separator = "\n";
}

void json_writer_element(JsonWriter *writer, json_object *value)
{
    g_string_append(writer->out, writer->separator);
    append_value(writer, value);
}

void json_writer_end_array(JsonWriter *writer)
{
    g_string_append_c(writer->out, ']');
    writer->separator = ",\n";
}

void json_writer_texts(JsonWriter *writer, const char *key, const GPtrArray *texts)
{
    json_writer_begin_array(writer, key);
    for (guint i = 0; i < texts->len; i++)
        json_writer_element(writer, json_text(texts->pdata[i]));
    json_writer_end_array(writer);
}

void json_writer_end(JsonWriter *writer)
{
    g_string_append(writer->out, "\n}\n");
}

void json_put(json_object *object, const char *key, json_object *value)
{
    json_object_object_add_ex(object, key, value,
                              JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

json_object *json_text(const char *text)
{
    return text ? json_object_new_string(text) : NULL;
}

json_object *json_owned_text(char *text)
{
    json_object *value = json_text(text);

    g_free(text);
    return value;
}

json_object *json_number(double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    if (!isfinite(value))
        return NULL;
    return json_object_new_double_s(value, g_ascii_formatd(digits, sizeof digits, "%.9g", value));
}

json_object *json_count(uint64_t count)
{
    return json_object_new_uint64(count);
}

json_object *json_nonzero(uint64_t count)
{
    return count ? json_count(count) : NULL;
}

static json_object *json_address(uint64_t address)
{
    return json_owned_text(g_strdup_printf("0x%" PRIx64, address));
}

json_object *json_site(const Profile *profile, SiteId site)
{
    const Site *at = profile_site(profile, site);
    json_object *json = json_object_new_object();

    json_put(json, "object", json_text(profile_object(profile, at->object)->path));
    json_put(json, "address", place_has_address(profile, site) ? json_address(at->elf_addr) : NULL);
    return json;
}

json_object *json_put_place(json_object *json, Place place)
{
    json_put(json, "function", json_text(place.function));
    json_put(json, "file", json_text(place.path));
    json_put(json, "line", json_nonzero(place.line));
    return json;
}

json_object *json_causes(const double shares[CAUSE_COUNT])
{
    json_object *json = json_object_new_object();

    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (shares[cause] > 0)
            json_put(json, cause_id(cause), json_number(shares[cause]));
    return json;
}

json_object *json_saving(const Experiment *experiment)
{
    if (!experiment)
        return NULL;
    json_object *json = json_object_new_object();

    json_put(json, "low", json_number(experiment->low));
    json_put(json, "high", json_number(experiment->high));
    json_put(json, "variant", json_text(experiment_variant(experiment)));
    json_put(json, "loop_share",
             experiment->loop_share > 0 ? json_number(experiment->loop_share) : NULL);
    json_put(json, "windows", json_count(experiment->windows));
    json_put(json, "executions", json_count(experiment->executions));
    return json;
}
