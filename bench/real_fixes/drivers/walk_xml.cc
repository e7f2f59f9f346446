// Loads a document, then counts its nodes the given number of times.
#include <cstdio>
#include <cstdlib>
#include <pugixml.hpp>

struct Counter : pugi::xml_tree_walker {
    long nodes = 0;

    bool for_each(pugi::xml_node &) override
    {
        nodes++;
        return true;
    }
};

int main(int argc, char **argv)
{
    pugi::xml_document document;
    if (argc != 3 || !document.load_file(argv[1]))
        return 1;
    Counter counter;
    for (int round = std::atoi(argv[2]); round > 0; round--)
        document.traverse(counter);
    std::printf("%ld\n", counter.nodes);
}
