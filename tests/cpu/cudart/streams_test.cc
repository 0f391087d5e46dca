#include <chrono>
#include <thread>

#include "tests/cpu/device.hpp"

namespace {

using namespace testing;

TEST_CASE("a stream keeps its flags") {
  int least = 9, greatest = 9, priority = 9;
  OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  cudaStream_t plain = nullptr, apart = nullptr, urgent = nullptr;
  OK(cudaStreamCreate(&plain));
  OK(cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking));
  OK(cudaStreamCreateWithPriority(&urgent, cudaStreamDefault, -100));
  unsigned flags = 0;
  OK(cudaStreamGetFlags(apart, &flags));
  CHECK(flags == cudaStreamNonBlocking);
  OK(cudaStreamGetPriority(urgent, &priority));
  CHECK(priority == greatest);
  unsigned long long first = 0, second = 0;
  OK(cudaStreamGetId(plain, &first));
  OK(cudaStreamGetId(apart, &second));
  CHECK(first != second);
  auto capture = cudaStreamCaptureStatusActive;
  OK(cudaStreamIsCapturing(plain, &capture));
  CHECK(capture == cudaStreamCaptureStatusNone);
  OK(cudaStreamQuery(plain));
  for (auto* stream : {plain, apart, urgent}) OK(cudaStreamDestroy(stream));
}

cudaStreamAttrValue attribute_of(cudaStream_t stream, cudaStreamAttrID which) {
  cudaStreamAttrValue value{};
  OK(cudaStreamGetAttribute(stream, which, &value));
  return value;
}

cudaSynchronizationPolicy policy_of(cudaStream_t stream) {
  return attribute_of(stream, cudaStreamAttributeSynchronizationPolicy).syncPolicy;
}

TEST_CASE("a stream keeps its attributes, and another can copy them") {
  const Device<float> data(1024);
  cudaStream_t tuned = nullptr, copy = nullptr;
  OK(cudaStreamCreate(&tuned));
  OK(cudaStreamCreateWithFlags(&copy, cudaStreamNonBlocking));
  cudaStreamAttrValue value{};
  value.accessPolicyWindow = {data.get(), 4096, 0.5F, cudaAccessPropertyPersisting,
                              cudaAccessPropertyStreaming};
  OK(cudaStreamSetAttribute(tuned, cudaStreamAttributeAccessPolicyWindow, &value));
  value.syncPolicy = cudaSyncPolicyYield;
  OK(cudaStreamSetAttribute(tuned, cudaStreamAttributeSynchronizationPolicy, &value));
  value.memSyncDomain = cudaLaunchMemSyncDomainRemote;
  OK(cudaStreamSetAttribute(tuned, cudaStreamAttributeMemSyncDomain, &value));
  CHECK(policy_of(tuned) == cudaSyncPolicyYield);
  CHECK(policy_of(copy) != cudaSyncPolicyYield);

  OK(cudaStreamCopyAttributes(copy, tuned));
  CHECK(policy_of(copy) == cudaSyncPolicyYield);
  CHECK(attribute_of(copy, cudaStreamAttributeMemSyncDomain).memSyncDomain ==
        cudaLaunchMemSyncDomainRemote);
  const auto window = attribute_of(copy, cudaStreamAttributeAccessPolicyWindow).accessPolicyWindow;
  CHECK((window.base_ptr == data.get() && window.num_bytes == 4096 && window.hitRatio == 0.5F));
  CHECK((window.hitProp == cudaAccessPropertyPersisting &&
         window.missProp == cudaAccessPropertyStreaming));
  unsigned flags = 0;
  OK(cudaStreamGetFlags(copy, &flags));
  CHECK(flags == cudaStreamNonBlocking);
#if CUDART_VERSION >= 12080
  int device = -1;
  OK(cudaStreamGetDevice(copy, &device));
  CHECK(device == 0);
#endif
  OK(cudaCtxResetPersistingL2Cache());
  for (auto* stream : {tuned, copy}) OK(cudaStreamDestroy(stream));
}

TEST_CASE("a stream's attributes are checked, and a refused one changes nothing", "[cpu]") {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreate(&stream));
  cudaStreamAttrValue value{};
  const auto set = [&](cudaStreamAttrID which) {
    return cudaStreamSetAttribute(stream, which, &value);
  };
  REFUSED(cudaErrorInvalidValue, set(cudaStreamAttributeSynchronizationPolicy));
  REFUSED(cudaErrorInvalidValue, set(cudaLaunchAttributeCooperative));
  REFUSED(cudaErrorInvalidValue,
          cudaStreamGetAttribute(stream, cudaLaunchAttributeCooperative, &value));
  REFUSED(cudaErrorInvalidValue,
          cudaStreamGetAttribute(stream, cudaStreamAttributePriority, nullptr));
  value.accessPolicyWindow = {nullptr, 0, 1, cudaAccessPropertyNormal,
                              cudaAccessPropertyPersisting};
  REFUSED(cudaErrorInvalidValue, set(cudaStreamAttributeAccessPolicyWindow));
  value.accessPolicyWindow = {nullptr, 0, 2, cudaAccessPropertyNormal, cudaAccessPropertyNormal};
  REFUSED(cudaErrorInvalidValue, set(cudaStreamAttributeAccessPolicyWindow));
  CHECK(attribute_of(stream, cudaStreamAttributeAccessPolicyWindow).accessPolicyWindow.hitRatio ==
        0);

  int domains = 0;
  OK(cudaDeviceGetAttribute(&domains, cudaDevAttrMemSyncDomainCount, 0));
  value.memSyncDomainMap = {0, static_cast<unsigned char>(domains - 1)};
  OK(set(cudaStreamAttributeMemSyncDomainMap));
  ++value.memSyncDomainMap.remote;
  REFUSED(cudaErrorInvalidValue, set(cudaStreamAttributeMemSyncDomainMap));

  int greatest = 9;
  OK(cudaDeviceGetStreamPriorityRange(nullptr, &greatest));
  value.priority = -100;
  OK(set(cudaStreamAttributePriority));
  CHECK(attribute_of(stream, cudaStreamAttributePriority).priority == greatest);

  OK(cudaStreamDestroy(stream));
  REFUSED(cudaErrorInvalidResourceHandle, set(cudaStreamAttributePriority));
  REFUSED(cudaErrorInvalidResourceHandle, cudaStreamCopyAttributes(nullptr, stream));
  cudaGetLastError();
}

TEST_CASE("the default stream keeps its attributes until a reset", "[cpu]") {
  cudaStreamAttrValue value{};
  value.syncPolicy = cudaSyncPolicySpin;
  OK(cudaStreamSetAttribute(nullptr, cudaStreamAttributeSynchronizationPolicy, &value));
  CHECK(policy_of(cudaStreamLegacy) == cudaSyncPolicySpin);
  OK(cudaDeviceReset());
  CHECK(policy_of(nullptr) == cudaSyncPolicyAuto);
}

TEST_CASE("callbacks run in order, and events time them") {
  cudaStream_t first = nullptr, second = nullptr;
  cudaEvent_t start = nullptr, end = nullptr;
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreate(&second));
  OK(cudaEventCreate(&start));
  OK(cudaEventCreateWithFlags(&end, cudaEventBlockingSync));
  std::string order;
  const auto slow = [](void* text) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    *static_cast<std::string*>(text) += "a";
  };
  const auto quick = [](cudaStream_t, cudaError_t status, void* text) {
    *static_cast<std::string*>(text) += status == cudaSuccess ? "b" : "?";
  };
  OK(cudaEventRecord(start, first));
  OK(cudaLaunchHostFunc(first, slow, &order));
  OK(cudaEventRecordWithFlags(end, first, cudaEventRecordDefault));
  OK(cudaStreamWaitEvent(second, end));
  OK(cudaStreamAddCallback(second, quick, &order, 0));
  OK(cudaStreamSynchronize(second));
  OK(cudaEventSynchronize(end));
  OK(cudaEventQuery(end));
  CHECK(order == "ab");
  float milliseconds = 0;
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds >= 15);
  for (auto* event : {start, end}) OK(cudaEventDestroy(event));
  for (auto* stream : {first, second}) OK(cudaStreamDestroy(stream));
}

TEST_CASE("a destroyed stream or an untimed event is an error", "[cpu]") {
  constexpr auto invalid = cudaErrorInvalidResourceHandle;
  cudaStream_t stream = nullptr;
  cudaEvent_t untimed = nullptr, unrecorded = nullptr;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamDestroy(stream));
  REFUSED(invalid, cudaStreamDestroy(stream));
  REFUSED(invalid, cudaStreamSynchronize(stream));
  REFUSED(invalid, cudaStreamDestroy(nullptr));
  REFUSED(cudaErrorInvalidValue, cudaLaunchHostFunc(nullptr, nullptr, nullptr));
  REFUSED(cudaErrorInvalidValue, cudaEventCreateWithFlags(&untimed, cudaEventInterprocess));
  OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  OK(cudaEventCreate(&unrecorded));
  OK(cudaEventRecord(untimed));
  float milliseconds = 0;
  REFUSED(invalid, cudaEventElapsedTime(&milliseconds, untimed, untimed));
  REFUSED(invalid, cudaEventElapsedTime(&milliseconds, unrecorded, unrecorded));
  OK(cudaDeviceReset());
  REFUSED(invalid, cudaEventQuery(untimed));
  cudaGetLastError();
}

}  // namespace
