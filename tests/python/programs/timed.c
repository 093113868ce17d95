/* One loop whose iterations take known times, as a program or as a library.
 *
 *   timed calls K       K calls of 200 iterations, of which number i takes i microseconds
 *   timed lengths K     K calls, whose lengths go from 1 to 4,096 and round again
 *   timed owners        prints the thread of each of 200 iterations
 *   timed fork          3 calls, of which a child makes 1 and a grandchild 1, after exec
 *   timed open LIB...   opens each library, makes as many calls as its number from 1, and closes it
 *   timed crash         2 calls, and an abort in the third
 *   timed wait          1 call, then a line of output, and waits for a signal
 */
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int owners[4096];
static long fatal = -1;

/* The time for which this thread has had a core, so that a busy machine does not change the work. */
static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e6 * now.tv_sec + 1e-3 * now.tv_nsec;
}

void loop(long count, double growth) {
#pragma omp parallel for schedule(runtime)
    for (long i = 0; i < count; i++) {
        if (i == fatal) abort();
        owners[i] = omp_get_thread_num();
        for (double end = microseconds() + growth * i; growth > 0 && microseconds() < end;) {}
    }
}

int main(int count, char **words) {
    const char *mode = words[1];
    for (int call = 0; count == 3 && call < atoi(words[2]); call++)
        strcmp(mode, "calls") == 0 ? loop(200, 1) : loop(1 << call % 13, 0);
    if (strcmp(mode, "owners") == 0) {
        loop(200, 0);
        for (int i = 0; i < 200; i++) printf("%d", owners[i]);
    } else if (strcmp(mode, "fork") == 0) {
        loop(200, 0);
        if (fork() == 0) {
            /* libgomp's other threads are gone in a child. */
            omp_set_num_threads(1);
            loop(30, 0);
            if (fork() == 0) execl(words[0], words[0], "lengths", "1", NULL);
        }
        wait(NULL);
    } else if (strcmp(mode, "crash") == 0) {
        loop(200, 1), loop(200, 1);
        fatal = 150, loop(200, 1);
    } else if (strcmp(mode, "wait") == 0) {
        loop(200, 1);
        puts("waiting"), fflush(stdout), pause();
    }
    for (int at = 2; strcmp(mode, "open") == 0 && at < count; at++) {
        void *library = dlopen(words[at], RTLD_NOW);
        for (int call = 1; call < at; call++) ((void (*)(long, double))dlsym(library, "loop"))(200, 0);
        dlclose(library);
    }
}
