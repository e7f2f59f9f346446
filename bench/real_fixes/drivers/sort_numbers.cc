// Sorts a million random numbers the given number of times, and prints each median.
#include <cstdio>
#include <cstdlib>
#include <pdqsort.h>
#include <random>
#include <vector>

int main(int argc, char **argv)
{
    std::mt19937 random(1);
    std::vector<unsigned> numbers(1000000);
    for (int round = std::atoi(argv[argc - 1]); round > 0; round--) {
        for (unsigned &number : numbers)
            number = random();
        pdqsort(numbers.begin(), numbers.end());
        std::printf("%u\n", numbers[numbers.size() / 2]);
    }
}
