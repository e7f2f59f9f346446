// Each function's comment lists the data that its instructions access, apart from the stack.
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <vector>

#define CASE extern "C" __attribute__((noinline, used))

namespace shop
{
struct Named {
    long id;
};
struct Priced {
    double cost, price;
};
struct Item : Named, Priced {
    int stock;
    std::atomic<long> views;
};
struct Shelf {
    long number;
    std::unique_ptr<Item> best;
    std::shared_ptr<Item> shared;
    std::vector<Item> items;
};
template <class T> struct Box {
    long label;
    T content;
};
} // namespace shop

// names: shop::Priced.price
CASE double enters_a_base_class(const shop::Item &item)
{
    return item.price;
}

// names: shop::Item.views
CASE void stays_outside_an_atomic(shop::Item &item)
{
    item.views++;
}

// names: shop::Item.stock, shop::Shelf.best
CASE int follows_a_unique_pointer(const shop::Shelf &shelf)
{
    return shelf.best->stock;
}

// names: shop::Item.stock, shop::Shelf.shared
CASE int follows_a_shared_pointer(const shop::Shelf &shelf)
{
    return shelf.shared->stock;
}

// names: shop::Item.stock, shop::Shelf.items
CASE long sweeps_a_vector(const shop::Shelf &shelf)
{
    long sum = 0;
    for (const shop::Item &item : shelf.items)
        sum += item.stock;
    return sum;
}

// names: shop::Box<int>.content
CASE int names_a_template(const shop::Box<int> &box)
{
    return box.content;
}

// names: shop::Priced.price, std::__detail::_List_node_base._M_next
CASE double enters_a_lists_nodes(const std::list<shop::Priced> &all)
{
    double sum = 0;
    for (const shop::Priced &each : all)
        sum += each.price;
    return sum;
}

// names: shop::Priced.price
CASE double enters_a_maps_node(std::map<long, shop::Priced>::iterator at)
{
    return at->second.price;
}

// names:
CASE int leaves_a_downcast(const shop::Named *named)
{
    return static_cast<const shop::Item *>(named)->stock;
}

// Clang describes a class only where it is constructed.
int main()
{
    shop::Shelf shelf;
    std::list<shop::Priced> all(1);
    std::map<long, shop::Priced> by_id{ { 1, {} } };

    shelf.items = std::vector<shop::Item>(1);
    return static_cast<int>(enters_a_lists_nodes(all) + enters_a_maps_node(by_id.begin()));
}
