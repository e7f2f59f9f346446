#include "profile/data_source.h"

uint64_t data_sources_samples(const DataSources *sources)
{
    uint64_t total = 0;

    for (DataSource source = 0; source < DATA_SOURCE_COUNT; source++)
        total += sources->samples[source];
    return total;
}

DataSource data_sources_costliest(const DataSources *sources)
{
    DataSource costliest = DATA_FROM_L1;

    for (DataSource source = 0; source < DATA_SOURCE_COUNT; source++)
        if (sources->cycles[source] + sources->samples[source] >
            sources->cycles[costliest] + sources->samples[costliest])
            costliest = source;
    return costliest;
}
