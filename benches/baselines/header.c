/* Prints the mean seconds of a pick, features included, over 64 different loops of 256 bins. */
#define _POSIX_C_SOURCE 199309L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "selector.h"

enum { LOOPS = 64, BINS = 256, PICKS = 20000 };

static double now_s(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(void) {
    static double cost_s[LOOPS][BINS];
    static loopcast_loop loops[LOOPS];
    for (int at = 0; at < LOOPS; at++) {
        for (int bin = 0; bin < BINS; bin++) cost_s[at][bin] = 1e-6 * (1 + bin % (at + 1) + rand() / (double)RAND_MAX);
        loops[at] = (loopcast_loop){.cost_s = cost_s[at], .bins = BINS, .tasks = 1000 * (at + 1) * (at + 1)};
        loops[at].workers = 2 + 3 * at;
        loops[at].overhead_s = 1e-8 * at * at;
    }
    const double start_s = now_s();
    for (int pick = 0; pick < PICKS; pick++)
        if (!loopcast_technique(loopcast_pick(&loops[pick % LOOPS]))) return 1;
    printf("%g\n", (now_s() - start_s) / PICKS);
    return 0;
}
