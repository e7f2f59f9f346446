// The usual fix for a pattern or a cause, in terms that the code's language allows.
#pragma once

#include "analysis/patterns/language.h"
#include "report/report.h"

const char *advice_for_pattern(Pattern pattern, Language language);
// Returns `general`, which is written for C, unless the language needs other advice.
const char *advice_for_cause(Cause cause, Language language, const char *general);
// For an instruction that is part of the language's runtime.
const char *advice_for_runtime(Language language);
