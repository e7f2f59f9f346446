// Keeps a graph of a million objects alive through the given number of garbage collections.
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 1000000, EDGES = 4 };

typedef struct Node {
    struct Node *edges[EDGES];
    long value;
} Node;

static Node *random_graph(void)
{
    Node **nodes = malloc(NODES * sizeof(Node *));
    GC_disable();
    for (int i = 0; i < NODES; i++)
        nodes[i] = GC_MALLOC(sizeof(Node));
    for (int i = 0; i < NODES; i++) {
        nodes[i]->value = i;
        for (int edge = 0; edge < EDGES; edge++)
            nodes[i]->edges[edge] = nodes[random() % NODES];
    }
    GC_enable();
    Node *root = nodes[0];
    free(nodes);
    return root;
}

int main(int argc, char **argv)
{
    GC_INIT();
    Node *volatile root = random_graph();
    for (int round = atoi(argv[argc - 1]); round > 0; round--)
        GC_gcollect();
    printf("%ld\n", root->edges[0]->value);
    return 0;
}
