#include <skald/worker.hpp>

int main(int count, char** arguments) { return skald::worker_main(count, arguments); }
