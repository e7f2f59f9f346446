// Turns the symbols of C++ and Rust into the names of the source.
#pragma once

// The readable form of a C++ or Rust symbol, without parameters or a hash; NULL for any other
// name. The caller frees it.
char *demangle(const char *symbol);
