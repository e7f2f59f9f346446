// Adds to the Profile the types that its hot functions access, and where they access them.
#pragma once

#include "capture/catalog.h"

// Call it after the last sample. It does nothing if the Profile has types already.
void types_capture(const Catalog *catalog);
