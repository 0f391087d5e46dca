// The packages and the platform, from listings and from the paths in tracebacks.
#include <algorithm>
#include <array>

#include "loader/catalog/releases.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/log/messages.hpp"

namespace gpushim::doctor::logs {
namespace {

using namespace loader;

constexpr std::size_t longest_row = 160, longest_name = 48, longest_version = 40;

/// How the names start of the packages that have to do with CUDA.
constexpr auto package_starts = std::to_array<std::string_view>(
    {"torch",     "pytorch",      "tensor",  "jax",    "onnxruntime", "nvidia",  "cuda",
     "cudnn",     "cupy",         "libcu",   "nccl",   "cpuonly",     "numba",   "triton",
     "vllm",      "xformers",     "flash",   "faster", "ctranslate2", "paddle",  "llama",
     "deepspeed", "bitsandbytes", "xgboost", "mmcv",   "mxnet",       "whisperx"});

constexpr bool is_in_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; }

/// 12.6 for "cu126", "py3.10_cuda12.6_cudnn9_0" and "cuda126py310"; 12 for "cu12" and "cuda12x".
Version cuda_in(std::string_view build) {
  for (auto rest = after(build, "cu"); !rest.empty(); rest = after(rest, "cu")) {
    const auto number = Version::leading(rest.starts_with("da") ? rest.substr(2) : rest);
    if (!number.empty()) return release_in_name(number);
  }
  return {};
}

ListedPackage package_of(std::string name, std::string_view version, std::string_view build = {}) {
  if (name == "pytorch") name = "torch";
  const auto tags = lower(after(version, "+")) + ' ' + lower(build);
  const auto cuda = cuda_in(tags + ' ' + name);
  const bool is_cpu = contains(tags, "cpu") || contains(tags, "rocm");
  return {std::move(name), std::string(version.substr(0, longest_version)), cuda, is_cpu};
}

void add_listed(const ListedPackage& package, Evidence& evidence) {
  // These two of conda's only select a build of PyTorch.
  if (package.name == "cpuonly") return evidence.add_package({"torch", "", {}, true});
  if (package.name == "pytorch-cuda")
    return evidence.add_package({"torch", "", package.number().first(2)});
  evidence.add_package(package);
}

/// "torch 2.5.1", "torch==2.5.1", "PyTorch version: 2.5.1", "pytorch 2.5.1 py3.10_cpu_0 pytorch".
bool read_row(std::string_view row, Evidence& evidence) {
  std::size_t size = 0;
  while (size < row.size() && is_in_name(row[size])) ++size;
  auto name = replace_all(row.substr(0, size), "_", "-");
  auto fields = words(row.substr(size), " :=|,");
  std::erase_if(fields, [](auto f) { return f == "version" || f == ".__version__"; });
  if (size > longest_name || fields.empty() || name == "cuda" || name == "nvidia-smi") return false;
  const auto version = trim(fields[0], "v'\"`*");
  // A sentence may start with a package and a version too.
  constexpr std::size_t most_fields = 3;
  if (Version::leading(version).size() < 2 || fields.size() > most_fields) return false;
  const auto build = fields.size() > 1 ? fields[1] : "";
  if (!build.empty() && std::ranges::all_of(build, is_letter)) return false;
  add_listed(package_of(std::move(name), version, contains(build, "/") ? "" : build), evidence);
  return true;
}

/// The version that `text` starts with, with its tag.
std::string version_at(Excerpt text) {
  const auto written = lower(text.first(longest_version).str());
  return std::string(until(written, " ,;()[]"));
}

/// "2.5.1+cu124" anywhere in a line, which is PyTorch's if the nearest name is.
void tagged_version(const Match& match, Evidence& evidence) {
  const auto before = match.before.last(70);
  auto start = before.text.find_last_not_of("0123456789.") + 1;
  for (auto at = start; at < before.text.size(); ++at) {
    if (before.letters[at].gap != Gap::none) start = at;
  }
  const auto between = before.first(start).after_last("torch").text;
  const bool is_torchs = before.has("torch") && (between.empty() || !is_letter(between[0]) ||
                                                 between.starts_with("version"));
  const auto* known = evidence.package("torch");
  if (!is_torchs || before.from(start).number().size() < 2 ||
      (known != nullptr && contains(known->version, "+")))
    return;
  evidence.add_package(
      package_of("torch", before.from(start).str() + version_at(match.from_marker)));
}

/// "built for PyTorch 2.1.2+cu121 with CUDA 1201 (you have 2.1.2+cpu)"
void built_for_other_torch(const Match& match, Evidence& evidence) {
  const auto line = match.before.last_line();
  const auto needed = package_of("torch", version_at(line.after_last("torch")));
  auto own = package_of("torch", version_at(match.after));
  if (needed.number().empty() || own.number().empty()) return;
  if (own.is_cpu_build) {
    evidence.see(Sign::cpu_only_torch);
  } else if (own.number() != needed.number()) {
    evidence.see(Sign::framework_differs);
  } else if (own.cuda != needed.cuda) {
    evidence.see(Sign::cuda_builds_differ);
  }
  std::erase_if(evidence.packages, [](const ListedPackage& p) { return p.name == "torch"; });
  evidence.add_package(std::move(own));
}

void torch_cuda(const Match& match, Evidence& evidence) {
  const auto value = match.after.from(match.after.text.find_first_not_of(":=)"));
  if (value.text.starts_with("none")) return evidence.see(Sign::cpu_only_torch);
  if (const auto cuda = value.number(); cuda.size() > 1) evidence.add_package({"torch", "", cuda});
}

/// A path through site-packages or dist-packages.
void site_path(const Match& match, Evidence& evidence) {
  const auto path = match.after.first_line().first(longest_row);
  if (!path.text.starts_with('/') && !path.text.starts_with('\\')) return;
  if (path.text[0] == '\\') evidence.platforms.insert(Platform::windows);
  const auto rest = path.from(1);
  std::size_t size = 0;
  while (size < rest.text.size() && is_in_name(rest.text[size]) &&
         (size == 0 || rest.letters[size].gap == Gap::none))
    ++size;
  const auto name = rest.first(size).str();
  // PyTorch only loads an add-on's files in these two, and NVIDIA's wheels import nothing.
  const auto inside = rest.from(size + 1).text;
  if (name.empty() || size > longest_name || contains(name, "-") || name == "nvidia" ||
      (name == "torch" && (inside.starts_with("_ops.py") || inside.starts_with("_classes.py")) &&
       !evidence.imports.empty()))
    return;
  evidence.add_import(name);
  const auto site = folder_at(match.before.last(longest_row));
  if (const auto lib = site.rfind("/lib/python"); lib != std::string::npos)
    evidence.environment = site.substr(0, lib);
}

template <Platform platform>
void on(const Match& /*match*/, Evidence& evidence) {
  evidence.platforms.insert(platform);
}

/// For a short marker, which must not be the end of another word.
template <Platform platform>
void on_at_word(const Match& match, Evidence& evidence) {
  if (match.from_marker.letters[0].gap != Gap::none || match.before.text.empty() ||
      !is_letter(match.before.text.back()))
    evidence.platforms.insert(platform);
}

using enum Platform;

constexpr auto table = std::to_array<Message>({
    {"-packages", site_path},
    {"+cpu", tagged_version},
    {"+cu1", tagged_version},
    {"(youhave", built_for_other_torch},
    {"cudausedtobuildpytorch", torch_cuda},
    {"torch.version.cuda", torch_cuda},

    {":\\users\\", on<windows>},
    {":\\programfiles", on<windows>},
    {"microsoftwindows", on<windows>},
    {"windows-10", on<windows>},
    {"windows-11", on<windows>},
    {"winerror", on<windows>},
    {"/mnt/c/", on<wsl>},
    {"/usr/lib/wsl", on<wsl>},
    {"microsoft-standard", on<wsl>},
    {"wslenvironment", on<wsl>},
    {"docker", on<container>},
    {"podman", on<container>},
    {"containerd", on<container>},
    {"kubectl", on<container>},
    {"kubelet", on<container>},
    {"apptainer", on<container>},
    {"singularity", on<container>},
    {"nvidia-container-cli", on<container>},
    {"slurm", on<slurm>},
    {"srun", on_at_word<slurm>},
    {"sbatch", on_at_word<slurm>},
    {"nodevfiles", on<slurm>},
    {"jetson", on<jetson>},
    {"l4t-", on<jetson>},
    {"jetpack", on<jetson>},
    {"tegra", on_at_word<jetson>},
    {"conda/", on<conda>},
    {"conda\\", on<conda>},
    {"conda3", on<conda>},
    {"miniforge", on<conda>},
    {"mamba/", on<conda>},
    {"conda-forge", on<conda>},
    {"/uv/", on<uv>},
    {"\\uv\\", on<uv>},
    {"uvpip", on_at_word<uv>},
    {"uvrun", on_at_word<uv>},
    {"uvsync", on_at_word<uv>},
    {"uvadd", on_at_word<uv>},
    {"[pip3]", on<pip>},
    {"piplist", on_at_word<pip>},
    {"pipshow", on_at_word<pip>},
    {"pipfreeze", on_at_word<pip>},
});

}  // namespace

bool read_listed_package(Excerpt text, Evidence& evidence) {
  // Docker and its kin keep each line as the first value of a JSON object.
  const bool is_json = text.text.starts_with('{');
  if (is_json) text = text.from(text.first_line().text.find(':') + 1);
  const bool is_pip_show = text.text.starts_with("name:");
  for (const std::string_view label : {"name:", "[pip3]", "[pip]", "[conda]", "-", "+", "|"}) {
    if (text.text.starts_with(label)) text = text.from(label.size());
  }
  const auto is_start = [&](std::string_view start) {
    return text.text.starts_with(start.front()) && text.text.starts_with(start);
  };
  if (std::ranges::none_of(package_starts, is_start)) return false;
  auto size = text.first_line().text.size();
  if (is_pip_show) size += text.from(size).first_line().text.size();
  return size <= longest_row &&
         read_row(trim(lower(text.first(size).quotation()), is_json ? "\"" : ""), evidence);
}

std::span<const Message> environment_messages() { return table; }

}  // namespace gpushim::doctor::logs
