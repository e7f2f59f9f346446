// The words for a hotspot that all formats share. The caller frees each string.
#pragma once

#include "view/view.h"

// Its file and line are unknown unless it is a line of own code.
Place view_hotspot_place(const View *view, const Hotspot *hotspot);
// Where it is: "total()  shop.c:27", "malloc() in libc.so.6" or "garbage collection".
char *view_hotspot_label(const View *view, const Hotspot *hotspot);
// What takes the time there: "cache miss", or "calls to std::map::map()".
char *view_hotspot_mechanism(const View *view, const Hotspot *hotspot);
// The same with the data: "cache miss on customer.discount".
char *view_hotspot_title(const View *view, const Hotspot *hotspot);
// "44% waiting for memory, 38% running instructions, 11% in the kernel". NULL unless the samples
// measure time.
char *view_cause_overview(const View *view);
