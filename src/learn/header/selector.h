/* Picks a scheduling technique for a parallel loop. Written by loopcast @VERSION@ (`loopcast export c`).
 *
 * C99 and C++. It needs only libm, allocates nothing and keeps no state, so any thread may call it.
 *
 *     loopcast_loop loop = {0};
 *     int kind, chunk;
 *     loop.cost_s = profile;  loop.bins = 64;  loop.tasks = n;
 *     loop.workers = omp_get_max_threads();  loop.overhead_s = 1e-7;
 *     if (loopcast_pick_omp(&loop, &kind, &chunk) >= 0)
 *         omp_set_schedule((omp_sched_t)kind, chunk);
 *
 * For another language to link to, compile it with: cc -O2 -c -x c -DLOOPCAST_API= FILE.h
 */
#ifndef LOOPCAST_SELECTOR_H
#define LOOPCAST_SELECTOR_H

#include <limits.h>
#include <math.h>

#ifndef LOOPCAST_API
#define LOOPCAST_API static inline
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define LOOPCAST_TECHNIQUES @TECHNIQUES@
#define LOOPCAST_MOST_BINS @MOST_BINS@

/* What is known of a loop as it starts. Times are in seconds. */
typedef struct loopcast_loop {
    const double *cost_s; /* The mean time of a task in each of `bins` equal stretches of the loop. */
    int bins;             /* From 1 to LOOPCAST_MOST_BINS. */
    long long tasks;
    int workers;
    double overhead_s;    /* The time to hand out a chunk, during which no other is handed out. */
    /* These may be left at zero. */
    double delay_s;       /* The time of each message to or from a worker. */
    double cost_sd_s;     /* The standard deviation of the tasks' times; at 0 it is estimated. */
    double cost_max_s;    /* The time of the longest task; at 0 it is estimated. */
    const double *speeds; /* Each worker's mean speed: 0.5 if it takes twice cost_s. By default 1. */
    double load_cv;       /* The standard deviation of a worker's speed over time, over its mean. */
    double load_step_s;   /* How long its speed stays at one level; by default as long as the loop. */
} loopcast_loop;

/* The functions return -1 for a loop that is not valid: one with a count out of range, a number that
 * is negative or not finite, or no cost above 0. */

/* The number of the best technique. */
LOOPCAST_API int loopcast_pick(const loopcast_loop *loop);

/* A technique's name, or a null pointer if none has this number. */
LOOPCAST_API const char *loopcast_technique(int technique);

/* The best of the techniques that omp_set_schedule can set in @RUNTIME@, and that function's two
 * arguments. It also returns -1 if this file has no such technique. */
LOOPCAST_API int loopcast_pick_omp(const loopcast_loop *loop, int *kind, int *chunk);

/* Each technique's tau: its time over that of an even split at a speed of 1. It returns 1 if the loop
 * lies within the training data, and 0 if it does not. */
LOOPCAST_API int loopcast_predict(const loopcast_loop *loop, float tau[LOOPCAST_TECHNIQUES]);

/* The rest is the implementation. */

#define LOOPCAST_FEATURES @FEATURES@
/* The first output is how far the best technique is from the floor, and the others how far each is behind it. */
#define LOOPCAST_OUTPUTS (1 + LOOPCAST_TECHNIQUES)

static inline int loopcast_is_number(double value) { return value >= 0 && value <= @MOST_VALUE@; }

/* Returns whether the loop is valid. */
static inline int loopcast_features(const loopcast_loop *loop, float *features) {
    static const double equal[1] = {1};
    if (!loop || !loop->cost_s || loop->bins < 1 || loop->bins > LOOPCAST_MOST_BINS) return 0;
    if (loop->tasks < 1 || loop->workers < 1) return 0;
    const double *cost_s = loop->cost_s, *speeds = loop->speeds ? loop->speeds : equal;
    const int bins = loop->bins, stretches = loop->speeds ? loop->workers : 1;
    /* Within a bin, the running sum of the costs is its intercept plus the place times its cost. */
    double intercepts[LOOPCAST_MOST_BINS], sum = 0, previous = cost_s[0], lowest = previous, highest = previous;
    double squares = 0, square_steps = 0, steps = 0, place = 0;
    for (int i = 0; i < bins; i++, place += 1) {
        const double cost = cost_s[i], step = fabs(previous - cost);
        intercepts[i] = sum - place * cost;
        sum += cost;
        squares += cost * cost;
        square_steps += step * step;
        steps += step;
        lowest = lowest < cost ? lowest : cost;
        highest = highest > cost ? highest : cost;
        previous = cost;
    }
    if (!(lowest >= 0 && sum > 0 && loopcast_is_number(highest))) return 0;
    for (int i = 0; i < stretches; i++)
        if (!loopcast_is_number(speeds[i])) return 0;
@STEPS@    return 1;
}

@MODEL@
static inline float loopcast_within(float output) {
    return output < 0 ? 0 : output > @MOST_SQUASHED@ ? @MOST_SQUASHED@ : output;
}

/* Of equal ones, the first. With `kinds`, only a technique whose kind is not 0 will do. */
static inline int loopcast_best(const loopcast_loop *loop, const int *kinds) {
    float features[LOOPCAST_FEATURES], outputs[LOOPCAST_OUTPUTS], least = HUGE_VALF;
    int best = -1;
    if (!loopcast_features(loop, features)) return -1;
    loopcast_model(features, outputs);
    for (int at = 0; at < LOOPCAST_TECHNIQUES; at++) {
        const float behind = loopcast_within(outputs[1 + at]);
        if (behind < least && (!kinds || kinds[at])) {
            least = behind;
            best = at;
        }
    }
    return best;
}

LOOPCAST_API int loopcast_pick(const loopcast_loop *loop) { return loopcast_best(loop, 0); }

LOOPCAST_API const char *loopcast_technique(int technique) {
    static const char names[LOOPCAST_TECHNIQUES][@NAME_BYTES@] = @NAMES@;
    return technique >= 0 && technique < LOOPCAST_TECHNIQUES ? names[technique] : 0;
}

LOOPCAST_API int loopcast_pick_omp(const loopcast_loop *loop, int *kind, int *chunk) {
    static const int kinds[LOOPCAST_TECHNIQUES] = @KINDS@;
    /* A chunk has a fixed number of tasks, or else there are so many chunks for each worker. */
    static const int sizes[LOOPCAST_TECHNIQUES] = @SIZES@;
    static const int each[LOOPCAST_TECHNIQUES] = @EACH@;
    const int best = loopcast_best(loop, kinds);
    if (best < 0) return -1;
    const long long chunks = (long long)each[best] * loop->workers;
    const long long size = chunks ? (loop->tasks - 1) / chunks + 1 : sizes[best];
    *kind = kinds[best];
    *chunk = size < INT_MAX ? (int)size : INT_MAX;
    return best;
}

LOOPCAST_API int loopcast_predict(const loopcast_loop *loop, float tau[LOOPCAST_TECHNIQUES]) {
    static const float seen[LOOPCAST_FEATURES][2] = @SEEN@;
    float features[LOOPCAST_FEATURES], outputs[LOOPCAST_OUTPUTS];
    if (!loopcast_features(loop, features)) return -1;
    loopcast_model(features, outputs);
    for (int at = 0; at < LOOPCAST_OUTPUTS; at++)
        outputs[at] = (expf(loopcast_within(outputs[at])) - 1) / @SHARPNESS@;
    for (int at = 0; at < LOOPCAST_TECHNIQUES; at++)
        tau[at] = expf(features[0] + (outputs[0] + outputs[1 + at]));
    for (int at = 0; at < LOOPCAST_FEATURES; at++)
        if (features[at] < seen[at][0] || features[at] > seen[at][1]) return 0;
    return 1;
}

#ifdef __cplusplus
}
#endif
#endif
