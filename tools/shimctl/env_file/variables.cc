#include "tools/shimctl/env_file/variables.hpp"

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::shimctl::env_file {
namespace {

using namespace loader;

/// Each line of A=$A$A doubles a value.
constexpr std::size_t most_bytes_used = 16U << 20U;

}  // namespace

std::string Variables::key(std::string_view name) const {
  return os == Os::windows ? upper(name) : std::string(name);
}

void Variables::set(std::string_view name, std::string_view value, State state) {
  variables_.insert_or_assign(key(name), Variable{std::string(value), state});
}

void Variables::unset(std::string_view name) { variables_.erase(key(name)); }

bool Variables::is_exported(std::string_view name) const {
  const auto found = variables_.find(key(name));
  return found != variables_.end() && found->second.state != State::local;
}

const std::string* Variables::find(std::string_view name) const {
  const auto found = variables_.find(key(name));
  if (found == variables_.end()) return nullptr;
  if (found->second.state == State::doubtful) {
    throw Refusal(
        text("it uses {}, which a shell and `env` would read differently; put that value in quotes",
             name));
  }
  return &found->second.value;
}

std::string_view Variables::use(std::string_view name, std::string_view assigned) {
  const auto* value = find(name);
  if (value == nullptr && key(name) == key(assigned)) return {};
  if (value == nullptr)
    throw Refusal(text("it uses {}, which no earlier line sets; set it there", name.substr(0, 60)));
  bytes_used_ += value->size();
  if (bytes_used_ > most_bytes_used) throw Refusal("the variables expand past the limit of 16 MiB");
  return *value;
}

Environment Variables::environment() const {
  Environment environment(os);
  for (const auto& [name, variable] : variables_) {
    if (variable.state != State::local) environment.set(name, variable.value);
  }
  return environment;
}

}  // namespace gpushim::shimctl::env_file
