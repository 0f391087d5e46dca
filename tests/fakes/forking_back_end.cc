// A CPU back end with no functions, whose start waits for another thread's fork. The real one
// does that when it registers its fork handlers while a fork is going on.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "shim/cpu/module.hpp"

const gpushim::cpu::Module* gpushim_cpu_module() {
  static gpushim::cpu::Module module{};
  module.version = gpushim_version();
  module.major_version = [](const char* /*library*/) noexcept { return unsigned{MAJOR}; };
  module.find = [](const char*, const char*) noexcept -> gpushim_function { return nullptr; };
  module.start = [](const gpushim::cpu::Host& /*host*/) noexcept {
    alarm(5);
    std::thread([] {
      if (fork() == 0) _exit(0);
      if (wait(nullptr) > 0) std::puts("forked");
    }).join();
    alarm(0);
  };
  return &module;
}
