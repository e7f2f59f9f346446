/*
 * order-join: scans orders and looks up each one's customer.
 *
 * Both arrays miss the cache, but the hardware hides most of the scan. The
 * random lookup costs more, and uses 12 bytes from two lines of each customer.
 *
 * data: customer.discount, customer.region
 */
#include <stdio.h>
#include <stdlib.h>

enum { ORDERS = 1000000, CUSTOMERS = 400000, PRODUCTS = 2000, ROUNDS = 80 };

struct order {
    long id;
    char note[88];
    int customer, product;
    char spare[16];
    double quantity;
};
struct customer {
    char name[64];
    int region;
    char address[120];
    double discount;
    char spare[56];
};
struct product {
    double price;
    int kind, stock;
};
struct shop {
    struct order *orders;
    struct customer *customers;
    struct product *products;
};

__attribute__((noipa)) static double total(struct shop *shop, double *by_region)
{
    double sum = 0;
    for (long i = 0; i < ORDERS; i++) {
        struct order *order = &shop->orders[i];
        struct customer *customer = &shop->customers[order->customer];
        double value = order->quantity;
        value *= shop->products[order->product].price;
        value *= 1 - customer->discount;      /* CULPRIT */
        by_region[customer->region] += value; /* CULPRIT */
        sum += value;
    }
    return sum;
}

int main(void)
{
    struct shop shop = { calloc(ORDERS, sizeof *shop.orders),
                         calloc(CUSTOMERS, sizeof *shop.customers),
                         calloc(PRODUCTS, sizeof *shop.products) };
    double by_region[16] = { 0 }, sum = 0;
    for (int i = 0; i < ORDERS; i++)
        shop.orders[i] = (struct order){ .customer = rand() % CUSTOMERS,
                                         .product = rand() % PRODUCTS,
                                         .quantity = i % 7 };
    for (int i = 0; i < CUSTOMERS; i++)
        shop.customers[i].region = i % 16, shop.customers[i].discount = 0.01 * (i % 9);
    for (int i = 0; i < PRODUCTS; i++)
        shop.products[i].price = i;
    for (int round = 0; round < ROUNDS; round++)
        sum += total(&shop, by_region);
    printf("%g %g\n", sum, by_region[3]);
}
