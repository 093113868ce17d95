/* Loops of every shape, each of which checks itself. A comment on a loop's pragma gives its name, its
 * calls and iterations in one round, and whether it may be tuned. The argument is the number of rounds. */
#include <limits.h>
#include <omp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1000, MOST_THREADS = 64 };
static _Atomic int runs[N];
static int owners[N];
static long latest[MOST_THREADS];
static volatile long n = N, zero = 0;

#define CHECK(condition) \
    if (!(condition)) fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), _Exit(3)

/* Later iterations cost more, so that another schedule would pay. */
static void visit(long at) {
    CHECK(0 <= at && at < N);
    runs[at]++;
    for (volatile long turn = 0; turn < at; turn++) {}
}

static void visit_in_order(long at) {
    CHECK(at >= latest[omp_get_thread_num()]);
    latest[omp_get_thread_num()] = at;
    visit(at);
}

static void expect(long count, int times) {
    for (long at = 0; at < N; at++) CHECK(runs[at] == (at < count ? times : 0));
    for (long at = 0; at < N; at++) runs[at] = 0;
    memset(latest, 0, sizeof latest);
}

static void bounds(void) {
    long count = n;
#pragma omp parallel for schedule(dynamic) // combined 1 1000 yes
    for (int i = 0; i < N; i++) visit(i);
    expect(N, 1);
#pragma omp parallel for schedule(runtime) // combined-runtime 1 1000 yes
    for (int i = 0; i < N; i++) visit(i);
    expect(N, 1);
#pragma omp parallel for schedule(guided, 3) // negative 1 1000 yes
    for (long i = -count - 5; i < -5; i++) visit(i + count + 5);
    expect(N, 1);
#pragma omp parallel for schedule(dynamic, 9) // descending 1 334 yes
    for (long i = count / 2; i > -count / 2; i -= 3) visit((count / 2 - i) / 3);
    expect(334, 1);
#pragma omp parallel for schedule(runtime) // strided 1 143 yes
    for (int i = 3; i <= count; i += 7) visit(i / 7);
    expect(143, 1);
    size_t high = (size_t)LONG_MAX + 500;
#pragma omp parallel for schedule(dynamic, 2) // unsigned 1 1000 yes
    for (size_t i = high - count; i < high; i++) visit(i - (high - count));
    expect(N, 1);
#pragma omp parallel for schedule(guided) // unsigned-runtime-sized 1 200 yes
    for (unsigned i = 4000000000u; i < 4000000000u + count; i += 5) visit((i - 4000000000u) / 5);
    expect(200, 1);
#pragma omp parallel for schedule(dynamic, 4) // pointers 1 1000 yes
    for (int *owner = owners; owner < owners + count; owner++) visit(owner - owners);
    expect(N, 1);
#pragma omp parallel for schedule(dynamic) collapse(2) // collapsed 1 1000 yes
    for (int i = 0; i < count / 25; i++)
        for (int j = 0; j < 25; j++) visit(25 * i + j);
    expect(N, 1);
#pragma omp parallel for schedule(dynamic) // single 1 1 yes
    for (long i = zero; i < zero + 1; i++) visit(i);
    expect(1, 1);
#pragma omp parallel for schedule(dynamic)
    for (long i = count; i < zero; i++) visit(0);
    expect(0, 0);
#pragma omp parallel for schedule(dynamic)
    for (long i = LONG_MIN + 1; i < LONG_MAX - (1L << 60); i += 1L << 60) visit((i >> 60) + 8);
    expect(15, 1);
#ifndef GCC_ON_LIBOMP /* There this loop is wrong without loopcast too. */
#pragma omp parallel for schedule(runtime) // unsigned-descending 1 500 yes
    for (size_t i = count; i > (size_t)zero; i -= 2) visit(i / 2 - 1);
    expect(500, 1);
#endif
}

static void clauses(void) {
    long count = n, last = -1, sum = 0;
#pragma omp parallel for schedule(guided, 7) lastprivate(last) // lastprivate 1 1000 yes
    for (long i = 0; i < count; i++) visit(last = i);
    CHECK(last == N - 1);
    expect(N, 1);
#pragma omp parallel for schedule(monotonic : dynamic) reduction(+ : sum) // monotonic 1 1000 yes
    for (long i = 0; i < count; i++) visit_in_order(i), sum += i;
    CHECK(sum == N * (N - 1) / 2);
    expect(N, 1);
#pragma omp parallel
    for (int step = 0; step < 100; step++) {
#pragma omp for schedule(dynamic, 3) nowait // nowait 100 5050 yes
        for (long i = zero; i <= step; i++) visit(step);
    }
    for (int step = 0; step < 100; step++) CHECK(runs[step] == step + 1);
    for (int step = 0; step < 100; step++) runs[step] = 0;
}

/* clang passes each shared variable as an argument, and some of these on the stack. */
static void many_variables(void) {
    long a = n, b = n + 1, c = n + 2, d = n + 3, e = n + 4, f = n + 5, g = n + 6, h = n + 7, k = n + 8;
#pragma omp parallel for schedule(guided) // many-variables 1 1000 yes
    for (long i = 0; i < a; i++) visit(i + (b - c) + (d - e) + 2 * (g - f) + (k - h) - 1);
    expect(N, 1);
}

static void left_alone(void) {
    long count = n, next = 0;
#pragma omp parallel for schedule(static) // static 1 - no
    for (long i = 0; i < count; i++) visit(i);
    expect(N, 1);
#pragma omp parallel for schedule(dynamic) ordered // ordered 1 1000 no
    for (long i = 0; i < count; i++) {
        visit(i);
#pragma omp ordered
        CHECK(next++ == i);
    }
    expect(N, 1);
    /* libomp 14 crashes on GCC's doacross loops with one thread. */
#pragma omp parallel for schedule(dynamic) ordered(1) num_threads(2) // doacross 1 - no
    for (long i = 0; i < count / 10; i++) {
#pragma omp ordered depend(sink : i - 1)
        CHECK(i == 0 || runs[i - 1] == 1);
        visit(i);
#pragma omp ordered depend(source)
    }
    expect(N / 10, 1);
#ifndef GCC_ON_LIBOMP /* libomp 14 lacks GCC's scans. */
    long sum = 0;
#pragma omp parallel for reduction(inscan, + : sum)
    for (int i = 0; i < N; i++) {
        sum += i;
#pragma omp scan inclusive(sum)
        owners[i] = sum;
    }
    for (int i = 0; i < N; i++) CHECK(owners[i] == i * (i + 1) / 2);
#endif
#pragma omp parallel for schedule(dynamic) // outer 1 10 yes
    for (long i = 0; i < count / 100; i++) {
#pragma omp parallel for schedule(dynamic, 3) num_threads(2) // nested 10 1000 no
        for (long j = zero; j < 100; j++) visit(100 * i + j);
    }
    expect(N, 1);
}

/* Under OMP_SCHEDULE=static, each second loop gives an iteration to the thread that the first did. */
static void pairs(void) {
    omp_sched_t kind;
    int size;
    omp_get_schedule(&kind, &size);
    if ((kind & ~omp_sched_monotonic) != omp_sched_static || size != 0) return;
    long count = n;
#pragma omp parallel
    {
#pragma omp for schedule(runtime) nowait // first-of-pair 1 1000 no
        for (long i = 0; i < count; i++) visit(i), owners[i] = omp_get_thread_num();
#pragma omp for schedule(runtime) // second-of-pair 1 1000 no
        for (long i = 0; i < count; i++) CHECK(runs[i] == 1 && owners[i] == omp_get_thread_num());
    }
    expect(N, 1);
    count = n / omp_get_max_threads() * omp_get_max_threads();
#pragma omp parallel
    {
#pragma omp for schedule(runtime) nowait // before-static 1 - no
        for (long i = 0; i < count; i++) visit(i), owners[i] = omp_get_thread_num();
#pragma omp for schedule(static)
        for (long i = 0; i < count; i++) CHECK(runs[i] == 1 && owners[i] == omp_get_thread_num());
    }
    expect(count, 1);
}

int main(int count, char **words) {
    for (int round = 0; round < (count > 1 ? atoi(words[1]) : 1); round++)
        bounds(), clauses(), many_variables(), left_alone(), pairs();
    puts("all correct");
}
