/* A loop of equal iterations, to measure what loopcast adds: grain CALLS ITERATIONS TURNS [inside]
 * An iteration is so many dependent multiplications. With `inside`, all calls share one region. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long work(unsigned long value, long turns) {
    for (long turn = 0; turn < turns; turn++) value = value * value + 1;
    __asm__ volatile("" : "+r"(value));
    return value;
}

int main(int count, char **words) {
    long calls = atol(words[1]), iterations = atol(words[2]), turns = atol(words[3]);
    double start = omp_get_wtime();
    if (count > 4) {
#pragma omp parallel
        for (long call = 0; call < calls; call++) {
#pragma omp for schedule(runtime)
            for (long i = 0; i < iterations; i++) work(i, turns);
        }
    } else {
        for (long call = 0; call < calls; call++) {
#pragma omp parallel for schedule(runtime)
            for (long i = 0; i < iterations; i++) work(i, turns);
        }
    }
    printf("%g\n", omp_get_wtime() - start);
}
