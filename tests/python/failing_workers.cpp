// SS with reissuing on SimGrid, whose own state profiles kill the workers, and whose own plugin
// measures the energy.
//
//   failing_workers FOLDER
//
// FOLDER is what `loopcast export simgrid` wrote. Prints T_par and the workers' joules until then.
#include <simgrid/plugins/energy.h>
#include <simgrid/s4u.hpp>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <list>
#include <set>
#include <vector>

namespace s4u = simgrid::s4u;

struct Worker {
  s4u::Mailbox* mailbox;
  long task = -1;
};

static std::vector<double> costs_flop;
static std::set<long> ended;
static s4u::Mailbox* requests;
static double overhead_s;
static long message_bytes;

static void master() {
  std::list<long> unheard;
  for (long next = 0;;) {
    auto* worker = requests->get<Worker>();
    unheard.remove(worker->task);
    if (next < long(costs_flop.size())) {
      unheard.push_back(next++);
    } else {
      unheard.splice(unheard.end(), unheard, unheard.begin());
    }
    worker->task = unheard.back();
    s4u::this_actor::sleep_for(overhead_s);
    worker->mailbox->put_init(worker, message_bytes)->detach();
  }
}

static void work(Worker* self) {
  while (ended.size() < costs_flop.size()) {
    requests->put_init(self, message_bytes)->detach();
    self->mailbox->get<Worker>();
    s4u::this_actor::execute(costs_flop[self->task]);
    ended.insert(self->task);
  }
  double joules = 0;
  for (auto* host : s4u::Engine::get_instance()->get_all_hosts())
    joules += sg_host_get_consumed_energy(host);
  std::printf("%.17g %.17g\n", s4u::Engine::get_clock(), joules);
  std::fflush(stdout);
  std::_Exit(0);
}

int main(int count, char** words) {
  std::filesystem::current_path(words[1]);
  sg_host_energy_plugin_init();
  s4u::Engine engine(&count, words);
  engine.load_platform("platform.xml");
  std::ifstream costs("costs.txt");
  for (double cost; costs >> cost;) costs_flop.push_back(cost);

  auto* home = engine.host_by_name("master");
  overhead_s = std::stod(home->get_property("overhead_s"));
  message_bytes = std::stol(home->get_property("message_bytes"));
  requests = s4u::Mailbox::by_name("master");
  requests->set_receiver(s4u::Actor::create("master", home, master));
  for (auto* host : engine.get_all_hosts()) {
    if (host == home) continue;
    auto* worker = new Worker{s4u::Mailbox::by_name(host->get_name())};
    worker->mailbox->set_receiver(s4u::Actor::create(host->get_name(), host, work, worker));
  }
  engine.run();
  return 1;
}
