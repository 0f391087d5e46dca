// The variables that the lines of an --env file have set so far.
#pragma once

#include <map>
#include <stdexcept>

#include "loader/machine/environment.hpp"

namespace gpushim::shimctl::env_file {

/// Why the line that is being read is refused. The message does not name the file or the line.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Variables {
 public:
  enum class State : std::uint8_t {
    exported,
    local,     ///< Later lines may use it, but it is not in the environment.
    doubtful,  ///< In the environment as it was written. A shell would have read another value.
  };

  explicit Variables(loader::Os system) : os(system) {}

  void set(std::string_view name, std::string_view value, State state = State::exported);
  void unset(std::string_view name);
  [[nodiscard]] bool is_exported(std::string_view name) const;
  /// Null when unset. Refuses a doubtful one.
  [[nodiscard]] const std::string* find(std::string_view name) const;
  /// The value of `name` within a new value for `assigned`. An unset variable is empty where it
  /// extends itself, as in A=/x:$A. Any other is refused: $HOME/cuda never means /cuda.
  [[nodiscard]] std::string_view use(std::string_view name, std::string_view assigned);
  [[nodiscard]] loader::Environment environment() const;

  const loader::Os os;

 private:
  struct Variable {
    std::string value;
    State state;
  };

  [[nodiscard]] std::string key(std::string_view name) const;

  std::map<std::string, Variable> variables_;
  std::size_t bytes_used_ = 0;
};

}  // namespace gpushim::shimctl::env_file
