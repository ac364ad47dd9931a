// What the config file takes from the environment. Any of it may be a secret, so none of it may reach a message.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/yaml/fault.hpp"

namespace skald::http {

class Secrets {
 public:
  // Without the white space at its ends. Throws a fault at `at` if it is unset, empty or not one line.
  std::string read(const std::string& variable, yaml::Position at);

  // The start of text that others wrote, on one line, with *** for each secret and each long piece of one.
  [[nodiscard]] std::string masked(std::string_view text) const;

 private:
  std::vector<std::string> values_;
};

}  // namespace skald::http
