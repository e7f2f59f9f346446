// Recognises the work that a language's runtime does by itself, from the names on the stack.
#pragma once

#include "report/call_path.h"
#include "report/hotspot.h"

// By function: the activity that it is a sign of. Free it with g_free().
Activity *activities_of_functions(const Profile *profile);
// That of the innermost function on the path that has one, or ACTIVITY_NONE.
Activity activity_on_path(const Profile *profile, const Activity *of_function, CallPath path);
// A sentence that says what the activity is, and one of advice or NULL.
const char *activity_explanation(Activity activity);
const char *activity_advice(Activity activity);
