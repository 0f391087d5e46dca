// NVIDIA's headers leave their handles' and descriptors' structures undefined; the back end defines
// them, and derives each from this so that a null, destroyed or foreign one is an error.
#pragma once

#include "shim/cpu/failure.hpp"
#include "shim/cpu/retired.hpp"

namespace gpushim::cpu {

template <typename Derived>
class Checked {
 public:
  Checked() = default;
  Checked(const Checked& /*other*/) {}
  // NOLINTNEXTLINE(*-unhandled-self-assignment): the mark is the same in both.
  Checked& operator=(const Checked& /*other*/) { return *this; }
  ~Checked() { mark_ = nullptr; }

  // The storage is never freed, so `is_alive` can be asked of a destroyed object.
  static void* operator new(std::size_t /*size*/) { return storage.allocate(sizeof(Derived)); }
  static void operator delete(void* object) { storage.retire(object); }

  [[nodiscard]] bool is_alive() const { return mark_ == &storage; }

 private:
  static inline constinit RetiredStorage storage;
  const RetiredStorage* volatile mark_ = &storage;  ///< Its address stands for the type.
};

/// A library's handle, such as a cublasHandle_t.
template <typename T>
T& live_handle(T* handle) {
  if (handle == nullptr || !handle->is_alive())
    fail(Fault::no_handle, "the handle was not created, or was destroyed");
  return *handle;
}

template <typename T>
T& live(T* descriptor) {
  require(descriptor != nullptr && descriptor->is_alive(),
          "a descriptor was not created, or was destroyed");
  return *descriptor;
}

template <typename T>
void create(T** object) {
  auto& place = at(object);
  place = new T();
}

template <typename T>
void destroy_handle(T* handle) {
  delete &live_handle(handle);
}

/// A null descriptor is nothing to destroy.
template <typename T>
void destroy(T* descriptor) {
  if (descriptor != nullptr) delete &live(descriptor);
}

template <typename Member>
struct MemberOf;
template <typename Class, typename Value>
struct MemberOf<Value Class::*> {
  using Owner = Class;
  using Type = Value;
};

/// The getter and setter of a handle's field. `allowed` lists its values, unless any will do.
template <auto field>
void get_field(typename MemberOf<decltype(field)>::Owner* handle,
               typename MemberOf<decltype(field)>::Type* value) {
  const auto& owner = live_handle(handle);
  at(value) = owner.*field;
}

template <auto field, auto... allowed>
void set_field(typename MemberOf<decltype(field)>::Owner* handle,
               typename MemberOf<decltype(field)>::Type value) {
  auto& owner = live_handle(handle);
  require(sizeof...(allowed) == 0 || ((value == allowed) || ...), "the value is unknown");
  owner.*field = value;
}

}  // namespace gpushim::cpu
