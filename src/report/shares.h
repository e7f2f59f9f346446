// Lists of sites with their shares.
#pragma once

#include "base/compare.h"
#include "report/report.h"

GArray *shares_new(void);
void shares_add(GArray *shares, SiteId site, double share);
// Adds up the entries of each site, and puts the largest first.
void shares_settle(GArray *shares);
