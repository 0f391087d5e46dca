// What a text says of the driver and the GPUs, and of whether a framework sees them.
#include <algorithm>
#include <array>

#include "loader/catalog/gpus.hpp"
#include "loader/catalog/releases.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/log/messages.hpp"

namespace gpushim::doctor::logs {
namespace {

using namespace loader;
using enum Sign;

constexpr std::size_t longest_model = 60;

void set(Version& field, const Version& value) {
  if (!value.empty()) field = value;
}

/// Empty for a number too small to be a driver's. TensorFlow writes 410.48 as 410.48.0.
Version driver_number(Excerpt excerpt) {
  const auto number = excerpt.number();
  if (number[0] < 100 || number.size() < 2) return {};
  return number.first(number[2] == 0 ? 2 : 3);
}

void driver_version(const Match& match, Evidence& evidence) {
  set(evidence.driver, driver_number(match.after));
  set(evidence.driver_cuda, match.after.first(40).after("cudaversion:").number());
}

void kernel_differs(const Match& match, Evidence& evidence) {
  set(evidence.driver, driver_number(match.before.last(40).after_last("kernelversion")));
  set(evidence.driver_library, driver_number(match.after));
  evidence.see(driver_mismatch);
}

void nvml_differs(const Match& match, Evidence& evidence) {
  set(evidence.driver_library, driver_number(match.after.first(40).after("nvmllibraryversion")));
  evidence.see(driver_mismatch);
}

/// PyTorch gives the driver's CUDA as major * 1000 + minor * 10.
void torch_driver_too_old(const Match& match, Evidence& evidence) {
  const auto packed = match.after.first(30).after("foundversion").number()[0];
  if (packed >= 1000) evidence.driver_cuda = release_of_packed(packed);
  evidence.see(driver_too_old);
}

void driver_not_collected(const Match& match, Evidence& evidence) {
  evidence.see(match.before.text.ends_with("driverversion:") ? driver_absent : harmless);
}

/// "torch.cuda.is_available() False", "Is CUDA available: True", "Num GPUs Available: 0".
void availability(const Match& match, Evidence& evidence) {
  const auto subject = match.before.last(12);
  if (!subject.has("cuda") && !subject.has("gpu")) return;
  const auto rest = match.after.from(match.after.text.find_first_not_of("():=?-#"));
  const auto answer = rest.from(rest.text.starts_with("is") ? 2 : 0);
  const auto count = answer.number();
  if (answer.text.starts_with("false") || count == Version{0}) {
    evidence.see(cuda_unavailable);
  } else if (answer.text.starts_with("true") || (count.size() == 1 && match.after.text[0] == ':')) {
    evidence.see(answer.first(24).has("used:true") ? gpu_used : gpu_listed);
  }
}

/// TensorFlow's "Adding visible gpu devices: 0", which it prints with no number too.
void devices_added(const Match& match, Evidence& evidence) {
  if (!match.after.number().empty() && match.after.letters[0].gap != Gap::line)
    evidence.see(gpu_used);
}

void empty_device_list(const Match& match, Evidence& evidence) {
  if (match.after.first(4).has("[]")) evidence.see(cuda_unavailable);
}

/// "Available providers: ['AzureExecutionProvider', 'CPUExecutionProvider']"
void providers(const Match& match, Evidence& evidence) {
  const auto list = match.after.first(120).until("]");
  if (list.has("cpuexecutionprovider") && !list.has("cuda") && !list.has("dml"))
    evidence.see(cpu_only_onnxruntime);
}

/// Such as Python's "module 'faiss' has no attribute 'GpuIndex'", and "Unknown encoder
/// 'h264_nvenc'".
void feature_left_out(const Match& match, Evidence& evidence) {
  const auto name = match.after.first_line().first(30);
  // PyTorch suggests compiling with TORCH_USE_CUDA_DSA after any error of CUDA's.
  if (!evidence.line_has_failure() && !name.has("_dsa") &&
      (name.has("gpu") || name.has("cuda") || name.has("nvenc") || name.has("cuvid")))
    evidence.see(built_without_cuda);
}

void module_lacks_feature(const Match& match, Evidence& evidence) {
  if (match.before.last_line().has("module")) feature_left_out(match, evidence);
}

/// "GPU 0: NVIDIA A100", from collect_env and `nvidia-smi -L`.
void first_gpu(const Match& match, Evidence& evidence) {
  const auto name = match.after.first_line().first(longest_model).until("(").until(",");
  if (!capability_of_model(name.str()).empty() || name.text.starts_with("nvidia"))
    evidence.add_gpu(name.str());
}

/// For another program's words, or an older release's, for one of CUDA's errors.
template <int number>
void error_numbered(const Match& /*match*/, Evidence& evidence) {
  add_error(*driver_error(number), evidence);
}

/// A status of cuDNN's, cuBLAS's or another library's, whose name precedes it.
template <Sign sign>
void status(const Match& match, Evidence& evidence) {
  if (match.before.last(8).has("cu")) evidence.see(sign);
}

void visible_devices(const Match& match, Evidence& evidence) {
  const auto value = match.after.from(match.after.text.starts_with(']') ? 1 : 0);
  const bool is_empty = value.text.starts_with('=') && value.from(1).text.starts_with(empty_value);
  if (is_empty || value.text.starts_with("=-1") || value.text.starts_with(":-1"))
    evidence.see(devices_hidden);
}

Version capability_in(Excerpt device) {
  if (const auto minor = device.after("minor:").number(); !minor.empty())
    return {device.after("major:").number()[0], minor[0]};
  return device.after("computecapability:").number();
}

/// TensorFlow's description of a device, in any of its layouts.
void device(const Match& match, Evidence& evidence) {
  const auto description = match.after.first(220);
  const auto name =
      description.after("name:").until(",").until("major:").until("computecapability");
  evidence.add_gpu(name.first_line().first(longest_model).str());
  set(evidence.capability, capability_in(description));
}

void device_created(const Match& match, Evidence& evidence) {
  const auto description = match.after.first(110);
  if (description.has("pluggabledevice")) return;
  if (!description.has("/device:gpu:") && !description.has("/gpu:")) return;
  device(match, evidence);
  evidence.see(gpu_used);
}

void device_ignored(const Match& match, Evidence& evidence) {
  if (!match.after.has("cudacapabilityis")) return;
  device(match, evidence);
  set(evidence.refused_capability, match.after.after("withcudacomputecapability").number());
  set(evidence.least_capability, match.after.after("cudacapabilityis").number());
  set(evidence.capability, evidence.refused_capability);
  evidence.see(gpu_too_old);
}

/// "Found GPU0 GeForce GT 750M which is of cuda capability 3.0."
void torch_gpu_too_old(const Match& match, Evidence& evidence) {
  evidence.add_gpu(match.before.last(longest_model).after_last("foundgpu").from(1).str());
  set(evidence.refused_capability, match.after.number());
  set(evidence.capability, evidence.refused_capability);
  auto least = match.after.after("bythislibraryis").number();
  if (least.empty()) least = match.after.after("thatwesupportis").number();
  if (least.empty()) least = match.after.after("versionofpytorchis(").number();
  if (least > evidence.refused_capability) evidence.least_capability = least;
  evidence.see(gpu_not_in_build);
}

/// "... with CUDA capability sm_86 is not compatible with the current PyTorch installation."
void torch_lacks_kernels(const Match& match, Evidence& evidence) {
  const auto packed = match.before.last(30).after_last("sm_").number()[0];
  if (packed == 0) return;
  evidence.capability = evidence.refused_capability = Version::undotted(packed);
  const auto least = match.after.first(80).after("capabilitiessm_").number()[0];
  if (least > packed) evidence.least_capability = Version::undotted(least);
  evidence.see(gpu_not_in_build);
}

/// The cell of nvidia-smi's table that precedes a bus address: "| 0  Tesla K40c  Off |".
void smi_row(const Match& match, Evidence& evidence) {
  auto cell = match.before.last(longest_model).after_last("|");
  if (cell.text.empty() || !is_digit(cell.text.front())) return;
  for (const std::string_view mode : {"off", "on", "wddm", "tcc"}) {
    if (!cell.text.ends_with(mode)) continue;
    if (mode == "wddm" || mode == "tcc") evidence.os = Os::windows;
    cell = cell.first(cell.text.size() - mode.size());
    break;
  }
  evidence.add_gpu(cell.from(cell.number_size()).str());
}

void device_query(const Match& match, Evidence& evidence) {
  evidence.add_gpu(match.before.last(longest_model).after_last("device").after(":").str());
  set(evidence.driver_cuda, match.after.number());
  evidence.add_toolkit(match.after.first(16).after("/").number());
}

void capability(const Match& match, Evidence& evidence) {
  set(evidence.capability, match.after.number());
}

void toolkit(const Match& match, Evidence& evidence) { evidence.add_toolkit(match.after.number()); }

void nvcc(const Match& match, Evidence& evidence) {
  if (match.after.number().size() > 1) evidence.nvcc = match.after.number().first(2);
  toolkit(match, evidence);
}

/// Before 1.8, TensorFlow wrote cuDNN 7.1.2 as 7102.
Version cudnn_number(Excerpt excerpt) {
  const auto number = excerpt.number();
  if (number.size() != 1 || number[0] < 1000) return number;
  return {number[0] / 1000, number[0] % 1000 / 100, number[0] % 100};
}

void cudnn_differs(const Match& match, Evidence& evidence) {
  evidence.cudnn_found = cudnn_number(match.after);
  evidence.cudnn_needed = cudnn_number(match.after.after("sourcewascompiledwith"));
  if (!evidence.cudnn_found.empty() && !evidence.cudnn_needed.empty()) evidence.see(cudnn_too_old);
}

void torch_cudnn_differs(const Match& match, Evidence& evidence) {
  const auto tuple = [&](std::string_view marker) {
    const auto rest = match.after.first(90).after(marker);
    return rest.text.starts_with('(')
               ? Version::leading(replace_all(rest.from(1).first(16).text, ",", "."))
               : cudnn_number(rest);
  };
  evidence.cudnn_needed = tuple("compiledagainst");
  evidence.cudnn_found = std::max(tuple("runtimeversion"), tuple("linkedagainst"));
  if (!evidence.cudnn_found.empty() && !evidence.cudnn_needed.empty()) evidence.see(cudnn_shadowed);
}

void cudnn_header(const Match& match, Evidence& evidence) {
  set(evidence.cudnn_found, match.after.number());
}

void provider_not_created(const Match& match, Evidence& evidence) {
  const auto cudnn = match.after.first(40).after("requirecudnn").number();
  const auto cuda = match.after.first(50).after("andcuda").number();
  if (!cudnn.empty() && !cuda.empty())
    evidence.requirements = "CUDA " + cuda.str() + " and cuDNN " + cudnn.str();
  evidence.see(provider_failed);
}

constexpr auto table = std::to_array<Message>({
    {"torchnotcompiledwithcudaenabled", see<cpu_only_torch>},
    {"is_built_with_cuda()false", see<cpu_only_tensorflow>},
    {"is_built_with_cuda())false", see<cpu_only_tensorflow>},
    {"cuda-enabledjaxlibisnotinstalled", see<cpu_only_jax>},
    {"cudaexecutionproviderisnotinavailableprovider", see<cpu_only_onnxruntime>},
    {"gpusupportisnotavailableonnativewindows", see<cpu_only_on_windows>},
    {"noattribute_cuda_", see<cpu_only_torch>},
    {"availableproviders", providers},
    {"[azureexecutionprovider,cpu", see<cpu_only_onnxruntime>},
    {"compilewith", feature_left_out},
    {"rebuildwith", feature_left_out},
    {"unknownencoder", feature_left_out},
    {"unknowndecoder", feature_left_out},
    {"unknownbackend", feature_left_out},
    {"hasnoattribute", module_lacks_feature},
    {"multiplecupypackages", see<package_incomplete>},
    {"withargumentsfromthecudabackend", see<built_without_cuda>},
    {"operatortorchvision::", see<framework_differs>},
    {"couldntloadcustomc++ops", see<framework_differs>},
    {"devicemapping:noknowndevices", see<no_known_devices>},

    {"driverversion:", driver_version},
    {"kernelreportedversionis", driver_version},
    {"kernelmoduleforx86_64", driver_version},
    {"x86_64kernelmodule", driver_version},
    {"foundnonvidiadriver", see<no_driver>},
    {"nvidiadriverwasnotdetected", see<no_driver>},
    {"couldntfindlibnvidia-ml.solibrary", see<no_driver>},
    {"loadlibraryfailed:libnvidia-ml.so", see<no_driver>},
    {"couldnotselectdevicedriver", see<no_container_runtime>},
    {"cudaversion:n/a", see<no_compute_in_container>},
    {"kerneldriverdoesnotappeartoberunning", see<no_kernel_module>},
    {"couldntcommunicatewiththenvidiadriver", see<no_kernel_module>},
    {"doesnotmatchdsoversion", kernel_differs},
    {"driver/libraryversionmismatch", nvml_differs},
    {"unsupported.version", see<driver_too_old>},  // Of PTX.
    {"containerwasbuiltfornvidiadriver", see<driver_old>},
    {"unsatisfiedcondition:cuda", see<driver_too_old>},
    {"driveronyoursystemistooold", torch_driver_too_old},
    {"failedcalltocuinit", see<init_failed>},
    {"invalidruntimename:nvidia", see<no_container_runtime>},
    {"unknownruntimespecifiednvidia", see<no_container_runtime>},
    {"couldnotcollect", driver_not_collected},
    {"nvrm:apimismatch", see<driver_mismatch>},

    {"nocudagpusareavailable", see<no_device>},
    {"nonvidiagpudeviceispresent", see<no_device>},
    {"nodeviceswerefound", see<no_device_in_smi>},
    {"thishidesallgpus", see<devices_hidden>},
    {"nodevfiles", see<devices_hidden>},  // Slurm's value for a job that has no GPU.
    {"bnb_cuda_version=1", see<cuda_overridden>},
    {"cuda_visible_devices", visible_devices},
    {"fallenoffthebus", see<gpu_lost>},
    {"unabletodeterminethedevicehandle", see<gpu_lost>},
    {"rminitadapterfailed", see<gpu_lost>},
    {"devicesarebusyorunavailable", error_numbered<46>},
    {"invaliddeviceid", error_numbered<101>},
    {"available", availability},
    {"list_physical_devices(gpu)", empty_device_list},
    {"nocudaruntimeisfound", see<cuda_unavailable>},
    {"gpu0:", first_gpu},
    {"founddevice", device},
    {"physicaldevice(name=/physical_device:gpu:", see<gpu_listed>},
    {"createddevice", device_created},
    {"createdtensorflowdevice", device_created},
    {"creatingtensorflowdevice", device_created},
    {"addingvisiblegpudevices:", devices_added},
    {"cuda0buffersize", see<gpu_used>},
    {"cuda0modelbuffersize", see<gpu_used>},
    {"appliedproviders:[cudaexecutionprovider", see<gpu_used>},
    {"paddlepaddleworkswellon1gpu", see<gpu_used>},
    {"library=cuda", see<gpu_listed>},
    {"cudadevices:", see<gpu_listed>},
    {"[cudadevice(id=0)", see<gpu_listed>},
    {"ignoringvisiblegpudevice", device_ignored},
    {"ignoringgpudevice", device_ignored},
    {"whichisofcudacapability", torch_gpu_too_old},
    {"isnotcompatiblewiththecurrentpytorch", torch_lacks_kernels},
    {"nokernelimageisavailable", see<gpu_not_in_build>},
    {"|00000000:", smi_row},
    {"|0000:", smi_row},
    {"cudadriverversion/runtimeversion", device_query},
    {"major/minorversionnumber", capability},
    {"result=pass", see<device_query_passed>},

    {"cudacompilationtools,release", nvcc},
    {"cudaruntimeversion:", nvcc},
    {"cuda/cudnnversion:", toolkit},
    {"/usr/local/cuda-", toolkit},
    {"toolkit\\cuda\\v", toolkit},
    {"cannotdlopensomegpulibraries", see<some_libraries_missing>},
    {"dnnlibraryisnotfound", see<cuda_unloadable>},
    {"couldnotfindcudadrivers", see<runtime_missing>},
    {"failedtocreatecudaexecutionprovider", provider_not_created},
    {"loadedruntimecudnnlibrary", cudnn_differs},
    {"cudnnversionincompatibility", torch_cudnn_differs},
    {"cudnnversionmismatch:pytorch", torch_cudnn_differs},
    {"cudnn_status_sublibrary_version_mismatch", see<cudnn_part_differs>},
    {"cudnn_status_sublibrary_loading_failed", see<cudnn_part_missing>},
    {"failedtoinitialize:unabletoloadcu", see<jax_library_missing>},
    {"butjaxwasbuiltagainstversion", see<library_differs>},
    {"_status_version_mismatch", status<cudnn_part_differs>},
    {"_status_arch_mismatch", status<gpu_refused>},
    {"_status_not_initialized", status<library_did_not_start>},
    {"_status_alloc_failed", status<library_did_not_start>},
    {"_status_internal_error", status<library_did_not_start>},
    {"failedtogetconvolutionalgorithm", see<library_did_not_start>},
    {"unabletoregistercu", see<harmless>},
    {"#definecudnn_major", cudnn_header},
});

}  // namespace

std::span<const Message> machine_messages() { return table; }

}  // namespace gpushim::doctor::logs
