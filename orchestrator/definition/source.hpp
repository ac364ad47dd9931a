// The words of the YAML reader, which this whole folder speaks.
#pragma once

#include "common/yaml/literal.hpp"
#include "common/yaml/yaml.hpp"

namespace skald::definition {

using yaml::Fault;
using yaml::Faults;
using yaml::hexadecimal;
using yaml::length_of;
using yaml::packed;
using yaml::Position;
using yaml::read_number;
using yaml::reject;
using yaml::reject_as_too_large;
using yaml::SpeltNumber;
using yaml::trimmed;
using yaml::Yaml;

}  // namespace skald::definition
