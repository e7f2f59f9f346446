// Adds the code around the sampled instructions, which blame needs, once all samples are in.
//
// In a long run most sampled code is all but cold, and reading it would cost more than reading the
// samples. So the very coldest instructions get their source lines, but not their functions.
#pragma once

#include "capture/capture.h"

void perfdata_add_code(Profile *profile, Capture *capture);

// Warns of binaries that are newer than the input, for one that has no build ids. A rebuilt file
// often has its old inode, so this may be the only sign.
void perfdata_warn_of_newer_code(Profile *profile, int input_fd);
