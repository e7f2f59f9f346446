/*
 * particle-mass: adds up one field of many large structs, so each line fetched
 * gives 8 useful bytes.
 *
 * data: particle.mass
 * pattern: sparse-struct
 */
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000000, ROUNDS = 400 };

typedef struct particle {
    double position[3], velocity[3], force[3];
    long mass;
    char label[48];
} Particle;

__attribute__((noipa)) static long weigh(const Particle *particles)
{
    long sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += particles[i].mass; /* CULPRIT */
    return sum;
}

int main(void)
{
    Particle *particles = calloc(COUNT, sizeof *particles);
    long sum = 0;
    for (int i = 0; i < COUNT; i++)
        particles[i].mass = i % 11;
    for (int round = 0; round < ROUNDS; round++)
        sum += weigh(particles);
    printf("%ld\n", sum);
}
