// As shapes.c, for what only C++ has.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

struct Counts {
    std::vector<std::atomic<int>> runs = std::vector<std::atomic<int>>(1000);
    std::vector<int> indices = std::vector<int>(1000);

    Counts() { std::iota(indices.begin(), indices.end(), 0); }
    ~Counts() {
        for (auto &count : runs)
            if (count != 1) std::_Exit(3);
    }
    void visit(int at) {
        runs.at(at)++;
        for (volatile int turn = 0; turn < at; turn = turn + 1) {}
    }
};

static void iterators() {
    Counts counts;
#pragma omp parallel for schedule(guided) // iterators 3 3000 yes
    for (auto at = counts.indices.rbegin(); at < counts.indices.rend(); ++at) counts.visit(*at);
}

int main(int count, char **words) {
    for (int round = 0; round < (count > 1 ? std::atoi(words[1]) : 1); round++) {
        Counts counts;
        std::vector<int> last;
#pragma omp parallel for schedule(runtime) lastprivate(last) // range 1 1000 yes
        for (int at : counts.indices) counts.visit(at), last = {at};
        if (last != std::vector<int>{999}) return 3;
        // Three teams run one loop at once.
        std::thread one(iterators), other(iterators);
        iterators();
        one.join(), other.join();
    }
    std::puts("all correct");
}
