#include "tools/shimctl/doctor.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "loader/catalog/gpus.hpp"
#include "loader/machine/path.hpp"
#include "loader/os/os.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/log/log.hpp"
#include "shim/doctor/watched.hpp"
#include "tools/shimctl/console.hpp"
#include "tools/shimctl/run/launch.hpp"

namespace gpushim::shimctl {
namespace {

using namespace loader;
using namespace doctor;

Diagnosis read_log(const std::string& path) {
  const auto refuse = [&] {
    return UsageError(text("--log {}: {}", path, std::generic_category().message(errno)));
  };
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(open_input(path), close);
  if (!file) throw refuse();
  return diagnose_log([&](std::span<char> buffer) {
    const auto got = std::fread(buffer.data(), 1, buffer.size(), file.get());
    if (std::ferror(file.get()) != 0) throw refuse();
    return got;
  });
}

Version parse_driver(const std::string& typed) {
  const auto version = Version::parse(trim(unquote(typed), "rR"));
  if (version && (*version)[0] >= 100) return *version;
  throw UsageError(
      text("--assume-driver '{}': give the driver's own version, as 550 or 550.54.14, "
           "and not the CUDA version that nvidia-smi shows beside it",
           typed));
}

/// 8.6, sm_86, 86, or a model's name.
Gpu parse_gpu(const std::string& typed) {
  const auto written = unquote(typed);
  auto capability =
      Version::parse(starts_with_any_case(written, "sm_") ? trim(written.substr(3), "af") : written)
          .value_or(Version{});
  if (capability.size() == 1 && capability[0] >= 20)
    capability = loader::Version::undotted(capability[0]);
  if (capability.size() == 2 && capability[0] < 50 && capability[1] < 10)
    return {"assumed GPU", capability};
  for (const auto* maker : {"", "NVIDIA ", "Tesla "}) {
    if (const auto known = capability_of_model(maker + std::string(written)); !known.empty())
      return {std::string(written), known};
  }
  throw UsageError(text(
      "--assume-gpu '{}': give a compute capability, as 8.6 or sm_86, or a model, as A100", typed));
}

/// A command may print without end. Its start and its last words are what tell.
class OutputKeeper {
 public:
  void add(std::string_view piece) {
    print_error(piece);
    (start_.size() < kept ? start_ : end_) += piece;
    if (end_.size() > 2 * kept) end_.erase(0, kept);
  }
  [[nodiscard]] OutputFindings read() const {
    const auto whole = start_ + end_;
    std::string_view rest(whole);
    return read_output([&](std::span<char> buffer) {
      const auto count = rest.copy(buffer.data(), buffer.size());
      rest.remove_prefix(count);
      return count;
    });
  }

 private:
  static constexpr std::size_t kept = 4U << 20U;
  std::string start_, end_;
};

Diagnosis watch_and_examine(Target target, const std::vector<std::string>& command,
                            const Prober& prober) {
  Run run;
  OutputKeeper output;
  try {
    const auto program = find_command(command.front());
    run.program = path::absolute(target.machine.os, program, target.machine.working_directory);
    run_for_doctor(
        target.machine, program, command, [&](std::string_view piece) { output.add(piece); }, run);
  } catch (const NotStarted& refusal) {
    throw UsageError(refusal.what());
  }
  run.output = output.read();
  return diagnose_run(std::move(target), run, prober);
}

Diagnosis examine(const DoctorOptions& options, Target target) {
  bool may_run = !options.machine.root;
  if (options.pid) may_run = enter_process(target, *options.pid) && may_run;
  if (options.assumed_driver) target.assumed_driver = parse_driver(*options.assumed_driver);
  if (options.assumed_gpu) target.assumed_gpu = parse_gpu(*options.assumed_gpu);
  // The time limit and the log are this process's own, whichever process is examined.
  const auto settings = with_environment({}, os::this_machine());
  const auto prober = [&, environment = target.machine.environment](const std::string& path) {
    return probe(path, environment, settings);
  };
  if (options.command) return watch_and_examine(std::move(target), *options.command, prober);
  return diagnose(std::move(target), may_run ? Prober(prober) : nullptr);
}

void check_usage(const DoctorOptions& options) {
  const bool assumes = options.assumed_driver || options.assumed_gpu;
  if (std::ranges::count(std::array{options.target.has_value(), options.pid.has_value(),
                                    options.log.has_value(), options.command.has_value()},
                         true) > 1)
    throw UsageError("give only one of --for, --pid, --log and a command");
  if (options.json && options.report) throw UsageError("give only one of --json and --report");
  if (options.command && options.command->empty())
    throw UsageError(
        "no command to watch; write it after --, as in: shimctl doctor -- python train.py");
  if (options.command && (options.machine.root || options.machine.env_file))
    throw UsageError(
        "a command runs on this machine as it is, so --root and --env do not go with one");
  if (options.log && assumes)
    throw UsageError(
        "--log looks at the text alone, so --assume-driver and --assume-gpu do not go with it");
}

}  // namespace

Target describe_target(const MachineOptions& options, const std::optional<std::string>& typed) {
  Target target{describe_machine(options)};
  if (!options.root && !options.env_file) target.parent = find_parent_python(target.machine);
  if (!typed) return target;
  const auto word = unquote(*typed);
  const bool is_release =
      word.find_first_of("/\\") == std::string_view::npos &&
      (contains(word, "==") || !Version::leading(trim(after(word, "="))).empty());
  if (is_release) {
    const auto named =
        or_usage_error(parse_named_release(word, target.machine.os), text("--for '{}': ", word));
    target.release = named.needs;
    target.version = named.version;
  } else {
    enter_program(target.machine, *typed);
  }
  return target;
}

Outcome run_doctor(const DoctorOptions& options, bool colour) {
  check_usage(options);
  const auto target =
      options.log ? Target{os::this_machine()} : describe_target(options.machine, options.target);
  const auto diagnosis = options.log ? read_log(*options.log) : examine(options, target);
  const int status = diagnosis.verdict() == "cpu" ? exit_problem : exit_fine;
  if (options.json) return {status, diagnosis_as_json(diagnosis)};
  if (options.report) return {status, diagnosis_as_markdown(diagnosis, target.machine)};
  const auto columns = Version::leading(os::this_machine().environment.get("COLUMNS"))[0];
  return {status, diagnosis_as_text(diagnosis, colour, columns > 0 ? columns : terminal_width(),
                                    options.all)};
}

}  // namespace gpushim::shimctl
