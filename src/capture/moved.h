// Recognises code that a program has copied out of its file into anonymous memory at the same
// address, as databases and language runtimes do to get it onto huge pages. Such code keeps the
// names and source lines of its file.
#pragma once

#include "capture/catalog.h"

// Whether the anonymous mapping is a copy of the file's code that the process's layout has there.
bool moved_from_layout(Catalog *catalog, Process *process, const Mapping *anonymous);

// For a live process whose earlier mappings were not seen. `neighbour` is the next mapping above
// that has a file. Returns false unless the anonymous mapping holds a copy of that file's code.
bool moved_from_neighbour(Catalog *catalog, Process *process, const Mapping *anonymous,
                          const Mapping *neighbour, CodeMapping *code);
