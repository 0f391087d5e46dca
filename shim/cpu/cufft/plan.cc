// The plans' handles and settings.
#include "shim/cpu/cufft/plan.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/cudart/streams.hpp"
#include "shim/cpu/cufft/library.hpp"
#include "shim/cpu/mutex.hpp"

namespace gpushim::cpu::cufft {
namespace {

/// A number is not reused until all have been, so a stale handle is noticed.
struct Plans {
  Mutex mutex;
  cufftHandle last = 0;
  std::map<cufftHandle, std::shared_ptr<Plan>> by_handle;

  auto find(cufftHandle handle) {
    const auto found = by_handle.find(handle);
    if (found == by_handle.end())
      fail(Fault::no_handle, "the plan was not created, or was destroyed");
    return found;
  }
};

void create(cufftHandle* handle) {
  auto& place = at(handle);
  place = add_plan({});
}

void destroy(cufftHandle handle) {
  constexpr cufftHandle null = -1;  // CUFFT_PLAN_NULL, which CUDA 12 does not name.
  if (handle == null) return;
  auto& plans = only<Plans>();
  const std::scoped_lock lock(plans.mutex);
  plans.by_handle.erase(plans.find(handle));
}

void set_stream(cufftHandle handle, cudaStream_t stream) {
  plan_of(handle);
  cudart::require_stream(stream);
}

void get_size(cufftHandle handle, std::size_t* sizes) {
  write_work_sizes(made_plan_of(handle)->parts, sizes);
}

/// With an empty work area, it does not matter who allocates it or where it is.
template <typename Setting>
void set_work_area(cufftHandle handle, Setting /*unused*/) {
  plan_of(handle);
}

void set_work_area_policy(cufftHandle handle, cufftXtWorkAreaPolicy policy,
                          std::size_t* /*limit*/) {
  plan_of(handle);
  require(policy == CUFFT_WORKAREA_MINIMAL || policy == CUFFT_WORKAREA_USER ||
              policy == CUFFT_WORKAREA_PERFORMANCE,
          "the policy is unknown");
}

void set_devices(cufftHandle handle, int count, int* devices) {
  const auto plan = plan_of(handle);
  require(!plan->solver, CUFFT_INVALID_PLAN, "the devices must be set before the plan is made");
  require(count >= 1 && count <= MAX_CUDA_DESCRIPTOR_GPUS, "the count of devices is out of range");
  require(std::count(&at(devices), devices + count, 0) == count, CUFFT_INVALID_DEVICE,
          "the only device is 0");
  plan->parts = count;
}

#if CUFFT_VERSION >= 11200
// The properties tune how a plan is compiled for a GPU, so they are only kept.
std::size_t index_of(cufftProperty property) {
  const auto index = static_cast<std::size_t>(property) - 1;
  require_support(index < Plan().properties.size(), "the property is unknown");
  return index;
}

void set_plan_property(cufftHandle handle, cufftProperty property, long long value) {
  const auto plan = plan_of(handle);
  require_support(!plan->solver, "a property must be set before the plan is made");
  plan->properties[index_of(property)] = value;
}

void get_plan_property(cufftHandle handle, cufftProperty property, long long* value) {
  at(value) = plan_of(handle)->properties[index_of(property)];
}

void reset_plan_property(cufftHandle handle, cufftProperty property) {
  set_plan_property(handle, property, 0);
}
#endif

constexpr auto rows = std::to_array<Row>({
    ROW(cufftCreate, create),
    ROW_ALWAYS(cufftDestroy, destroy),
    ROW(cufftSetStream, set_stream),
    ROW(cufftGetSize, get_size),
    ROW(cufftSetAutoAllocation, set_work_area<int>),
    ROW(cufftSetWorkArea, set_work_area<void*>),
    ROW(cufftXtSetWorkArea, set_work_area<void**>),
    ROW(cufftXtSetWorkAreaPolicy, set_work_area_policy),
    ROW(cufftXtSetGPUs, set_devices),
#if CUFFT_VERSION >= 11200
    ROW(cufftSetPlanPropertyInt64, set_plan_property),
    ROW(cufftGetPlanPropertyInt64, get_plan_property),
    ROW(cufftResetPlanProperty, reset_plan_property),
#endif
});

}  // namespace

cufftHandle add_plan(Plan plan) {
  const auto shared = std::make_shared<Plan>(std::move(plan));
  auto& plans = only<Plans>();
  const std::scoped_lock lock(plans.mutex);
  do plans.last = plans.last % std::numeric_limits<cufftHandle>::max() + 1;
  while (!plans.by_handle.try_emplace(plans.last, shared).second);
  return plans.last;
}

std::shared_ptr<Plan> plan_of(cufftHandle handle) {
  auto& plans = only<Plans>();
  const std::scoped_lock lock(plans.mutex);
  return plans.find(handle)->second;
}

std::shared_ptr<const Plan> made_plan_of(cufftHandle handle) {
  auto plan = plan_of(handle);
  if (!plan->solver) fail(Fault::no_handle, "the handle was created, but no plan was made in it");
  return plan;
}

std::shared_ptr<const Plan> made_plan_of(cufftHandle handle, cufftType type) {
  auto plan = made_plan_of(handle);
  require(plan->problem.type == transform_of(type), "the plan is for another type of transform");
  return plan;
}

void write_work_sizes(int parts, std::size_t* sizes) { std::fill_n(&at(sizes), parts, 0); }

Rows plan_rows() { return rows; }

}  // namespace gpushim::cpu::cufft
