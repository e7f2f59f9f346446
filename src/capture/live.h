// Opens the file behind a mapping of a live process, as that process sees it.
#pragma once

#include "capture/catalog.h"

// Never NULL. Without its file, the Module reads the process's memory, or says that the code is
// gone.
Module *live_module(Catalog *catalog, Process *process, const Mapping *mapping);
// NULL unless the file opens as a binary.
Module *live_binary_module(Catalog *catalog, Process *process, const Mapping *mapping);
// The same for a memfd, and cheap when repeated.
Module *live_memfd_module(Catalog *catalog, Process *process, const Mapping *mapping);
