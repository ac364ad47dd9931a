#include "common/log.hpp"
#include "orchestrator/orchestrator.hpp"

int main(int count, char** arguments) {
  using namespace skald;
  auto options = read_options(count, arguments);
  if (const int* status = std::get_if<int>(&options)) return *status;
  try {
    const StopSignals signals;
    Orchestrator{std::get<Options>(std::move(options)), signals}.run();
    return 0;
  } catch (const std::exception& failure) {
    log::error("{}", failure.what());
    return 1;
  }
}
