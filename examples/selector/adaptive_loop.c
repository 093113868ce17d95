/* An OpenMP loop that picks its own schedule from the times of its first call.
 *
 *     loopcast export c --out selector.h
 *     cc -O2 -fopenmp -I. adaptive_loop.c -lm
 */
#include <omp.h>
#include <stdio.h>

#include "selector.h"

enum { TASKS = 6400, BINS = 64, EACH = TASKS / BINS };

/* A row of a triangular matrix, so the first tasks take longest. */
static double row_sum(int row) {
    double sum = 0;
    for (int column = row; column < TASKS; column++) sum += sqrt(row + column);
    return sum;
}

int main(void) {
    double cost_s[BINS], first = 0, second = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : first)
    for (int bin = 0; bin < BINS; bin++) {
        const double start_s = omp_get_wtime();
        for (int row = bin * EACH; row < (bin + 1) * EACH; row++) first += row_sum(row);
        cost_s[bin] = (omp_get_wtime() - start_s) / EACH;
    }

    loopcast_loop loop = {.cost_s = cost_s, .bins = BINS, .tasks = TASKS, .overhead_s = 1e-7};
    loop.workers = omp_get_max_threads();
    int kind, chunk;
    const int pick = loopcast_pick_omp(&loop, &kind, &chunk);
    if (pick < 0) return 1;
    omp_set_schedule((omp_sched_t)kind, chunk);

#pragma omp parallel for schedule(runtime) reduction(+ : second)
    for (int row = 0; row < TASKS; row++) second += row_sum(row);
    printf("%s: kind %d, chunk %d; the sums are %.6g and %.6g\n", loopcast_technique(pick), kind, chunk, first, second);
    return 0;
}
