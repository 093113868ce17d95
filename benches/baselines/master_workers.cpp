// A master and its workers on SimGrid, tuned for speed, deciding chunks as docs/model.md says.
//
//   master_workers FOLDER STATIC|SS|GSS|FAC2
//
// FOLDER is what `loopcast export simgrid` wrote. Prints T_par, the number of chunks, and the
// seconds spent on setting up and on simulating.
#include <simgrid/s4u.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace s4u = simgrid::s4u;

struct Worker {
  s4u::Mailbox* mailbox = nullptr;
  double work_flop = 0;
};

static std::vector<double> running_flop = {0};
static std::vector<Worker> workers;
static s4u::Mailbox* requests;
static std::string technique;
static double overhead_s, t_par;
static long message_bytes, chunks, outstanding;

static long next_size(long tasks, long left) {
  static long held;
  long count = workers.size();
  if (technique == "STATIC") return tasks / count + (chunks < tasks % count);
  if (technique == "GSS") return (left + count - 1) / count;
  if (technique == "SS") return 1;
  if (chunks % count == 0) held = (left + 2 * count - 1) / (2 * count);
  return std::min(held, left);
}

// The first requests arrive together, and SimGrid hands them over in the order of sending, which is
// the workers' order.
static void master() {
  long tasks = running_flop.size() - 1;
  for (long next = 0; next < tasks; chunks++) {
    auto* worker = requests->get<Worker>();
    long size = next_size(tasks, tasks - next);
    worker->work_flop = running_flop[next + size] - running_flop[next];
    next += size;
    outstanding++;
    s4u::this_actor::sleep_for(overhead_s);
    worker->mailbox->put_init(worker, message_bytes)->detach();
  }
  while (outstanding > 0) s4u::this_actor::sleep_for(1);
}

static void work(Worker* self) {
  s4u::Actor::self()->daemonize();
  for (;;) {
    requests->put_init(self, message_bytes)->detach();
    self->mailbox->get<Worker>();
    s4u::this_actor::execute(self->work_flop);
    t_par = s4u::Engine::get_clock();
    outstanding--;
  }
}

int main(int count, char** words) {
  using Clock = std::chrono::steady_clock;
  auto started = Clock::now();
  if (count < 3) return std::fputs("usage: master_workers FOLDER TECHNIQUE [--cfg=...]\n", stderr), 2;
  technique = words[2];
  std::filesystem::current_path(words[1]);

  std::vector<std::string> flags = {words[0], "--log=root.thres:warning"};
  // The platform sets the model. These settings, and any further arguments, are for speed.
  for (auto setting : {"contexts/factory:raw", "contexts/stack-size:16"})
    flags.push_back(std::string("--cfg=") + setting);
  flags.insert(flags.end(), words + 3, words + count);
  std::vector<char*> pointers;
  for (auto& flag : flags) pointers.push_back(flag.data());
  int flag_count = pointers.size();
  pointers.push_back(nullptr);
  s4u::Engine engine(&flag_count, pointers.data());
  engine.load_platform("platform.xml");

  std::ifstream costs("costs.txt");
  for (std::string line; std::getline(costs, line);)
    running_flop.push_back(running_flop.back() + std::strtod(line.c_str(), nullptr));

  auto* home = engine.host_by_name("master");
  overhead_s = std::stod(home->get_property("overhead_s"));
  message_bytes = std::stol(home->get_property("message_bytes"));
  requests = s4u::Mailbox::by_name("master");
  requests->set_receiver(s4u::Actor::create("master", home, master));
  workers.resize(engine.get_host_count() - 1);
  auto* worker = workers.data();
  for (auto* host : engine.get_all_hosts()) {
    if (host == home) continue;
    worker->mailbox = s4u::Mailbox::by_name(host->get_name());
    worker->mailbox->set_receiver(s4u::Actor::create(host->get_name(), host, work, worker));
    worker++;
  }

  auto ready = Clock::now();
  engine.run();
  std::chrono::duration<double> set_up = ready - started, simulating = Clock::now() - ready;
  std::printf("%.17g %ld %g %g\n", t_par, chunks, set_up.count(), simulating.count());
  // Tearing down thousands of actors is no part of the measurement.
  std::fflush(stdout);
  std::_Exit(0);
}
