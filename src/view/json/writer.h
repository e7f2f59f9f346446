// Writes one large JSON object a piece at a time, so that json-c never holds all of it.
//
// Each member, and each element of a streamed array, takes one line. Characters that a terminal
// would act on are written as escapes. Every function takes over the value that it is given.
#pragma once

#include "model/cause.h"
#include "view/place.h"

#include <json.h>

typedef struct {
    GString *out; // not owned
    bool in_html; // also escape "<", which could end a script element
    const char *separator;
} JsonWriter;

JsonWriter json_writer_begin(GString *out, bool in_html);
void json_writer_member(JsonWriter *writer, const char *key, json_object *value);
void json_writer_begin_array(JsonWriter *writer, const char *key);
void json_writer_element(JsonWriter *writer, json_object *value);
void json_writer_end_array(JsonWriter *writer);
// A member that is an array of strings.
void json_writer_texts(JsonWriter *writer, const char *key, const GPtrArray *texts);
void json_writer_end(JsonWriter *writer);

// `key` must be a constant that the object does not have yet.
void json_put(json_object *object, const char *key, json_object *value);

json_object *json_text(const char *text); // null for NULL
json_object *json_owned_text(char *text); // the same, and frees it
json_object *json_number(double value);   // nine digits; null unless finite
json_object *json_count(uint64_t count);
json_object *json_nonzero(uint64_t count); // null for 0, where that means unknown

// A new object with the site's "object" and "address".
json_object *json_site(const Profile *profile, SiteId site);
// Adds "function", "file" and "line", and returns `json`.
json_object *json_put_place(json_object *json, Place place);
// An object from the id of each cause that has a share to that share.
json_object *json_causes(const double shares[CAUSE_COUNT]);
json_object *json_saving(const Experiment *experiment); // null for NULL
