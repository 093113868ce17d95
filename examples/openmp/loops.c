/* Three real loops under schedule(runtime), and the measurements that loopcast needs.
 *
 *   loops record LOOP     prints each iteration's time on one thread, as CSV
 *   loops overhead        prints the seconds for which a chunk holds up the other threads
 *   loops chunk-overhead  prints the seconds that a chunk costs its own thread besides
 *   loops run LOOP [K]    prints the loop's least time in 5 or K calls under OMP_SCHEDULE, and its checksum
 *
 * Build with: gcc -O2 -fopenmp loops.c -o loops
 */
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Other programs only ever add time, so each measurement is the least of several. */
static int repeats = 5;
enum { ROWS = 1000, POINTS = 12000, KEYS = 2000000 };

/* A row of the Mandelbrot set's upper half. Rows get dearer toward the real axis, at the end. */
static uint64_t mandelbrot(long row) {
    uint64_t total = 0;
    for (int column = 0; column < 1000; column++) {
        double re = -2.0 + 2.6 * column / 1000, im = 1.2 * (ROWS - row) / ROWS, x = 0, y = 0;
        int turns = 0;
        for (; turns < 300 && x * x + y * y < 4; turns++) {
            double next = x * x - y * y + re;
            y = 2 * x * y + im;
            x = next;
        }
        total += turns;
    }
    return total;
}

static double points[POINTS][2];

/* The potential between a point and each later one, in a compensated sum. The first iterations
 * are the dearest. */
static uint64_t pairs(long first) {
    double sum = 0, lost = 0;
    for (long second = first + 1; second < POINTS; second++) {
        double x = points[first][0] - points[second][0], y = points[first][1] - points[second][1];
        double term = 1 / (x * x + y * y + 0.01) - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    return (uint64_t)sum;
}

/* The steps of Euclid's algorithm: iterations about as short as handing out a chunk. */
static uint64_t euclid(long key) {
    uint32_t a = key + 1, b = 360, steps = 0;
    for (; b != 0; steps++) {
        uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return steps;
}

static uint64_t nothing(long index) { return index; }

struct loop {
    const char *name;
    long count;
    /* Volatile, so that every measurement makes the same call and none is optimised away. */
    uint64_t (*volatile body)(long);
};

static struct loop loops[] = {
    {"mandelbrot", ROWS, mandelbrot}, {"pairs", POINTS, pairs}, {"euclid", KEYS, euclid}};
static struct loop empty = {"empty", 1000000, nothing};
static uint64_t checksum;

static double least(double a, double b) { return a < b ? a : b; }

static double run(struct loop *loop, int threads) {
    double best = 1e9;
    for (int repeat = 0; repeat < repeats; repeat++) {
        uint64_t sum = 0;
        double start = omp_get_wtime();
#pragma omp parallel for schedule(runtime) reduction(+ : sum) num_threads(threads)
        for (long index = 0; index < loop->count; index++) sum += loop->body(index);
        best = least(best, omp_get_wtime() - start);
        checksum = sum;
    }
    return best;
}

static void time_each(struct loop *loop, double *seconds) {
    for (int repeat = 0; repeat < repeats; repeat++) {
        for (long index = 0; index < loop->count; index++) {
            double start = omp_get_wtime();
            checksum += loop->body(index);
            double taken = omp_get_wtime() - start;
            seconds[index] = repeat == 0 ? taken : least(seconds[index], taken);
        }
    }
}

/* Reading the clock distorts short iterations, so the times are scaled to add up to the time of
 * the whole loop on one thread. */
static int record(struct loop *loop) {
    double *seconds = malloc(loop->count * sizeof *seconds), total = 0;
    if (seconds == NULL) return perror("loops"), 1;
    time_each(loop, seconds);
    for (long index = 0; index < loop->count; index++) total += seconds[index];
    omp_set_schedule(omp_sched_static, 0);
    double scale = run(loop, 1) / total;
    puts("runtime_us");
    for (long index = 0; index < loop->count; index++) printf("%.5g\n", 1e6 * scale * seconds[index]);
    free(seconds);
    return 0;
}

/* The seconds for each iteration of an empty loop, whose chunks have one each, on all threads. */
static double per_chunk(omp_sched_t kind) {
    omp_set_schedule(kind, 1);
    return run(&empty, omp_get_max_threads()) / empty.count;
}

/* The blocks of static,1 share nothing, so all that they cost is each thread's own. */
static double chunk_overhead(void) { return omp_get_max_threads() * per_chunk(omp_sched_static); }

/* Under dynamic,1 either the shared counter sets the pace, as a busy master does, or each
 * thread's round of both overheads. */
static double overhead(void) {
    double pace = per_chunk(omp_sched_dynamic | omp_sched_monotonic);
    double shared = least(pace, omp_get_max_threads() * pace - chunk_overhead());
    return shared > 0 ? shared : 0;
}

int main(int count, char **words) {
    for (int at = 0; at < 2 * POINTS; at++) points[at / 2][at % 2] = (double)rand() / RAND_MAX;
    if (count == 2 && strcmp(words[1], "overhead") == 0) return printf("%.3g\n", overhead()) < 0;
    if (count == 2 && strcmp(words[1], "chunk-overhead") == 0)
        return printf("%.3g\n", chunk_overhead()) < 0;
    if (count == 4 && atoi(words[3]) > 0) repeats = atoi(words[--count]);
    for (size_t at = 0; count == 3 && at < sizeof loops / sizeof *loops; at++) {
        if (strcmp(words[2], loops[at].name) != 0) continue;
        if (strcmp(words[1], "record") == 0) return record(&loops[at]);
        if (strcmp(words[1], "run") != 0) break;
        double seconds = run(&loops[at], omp_get_max_threads());
        printf("%.6g %llu\n", seconds, (unsigned long long)checksum);
        return 0;
    }
    fputs("usage: loops overhead|chunk-overhead | loops record|run mandelbrot|pairs|euclid [K]\n", stderr);
    return 2;
}
