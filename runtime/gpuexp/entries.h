// This header is compiled with every user's file. For each function or variable that an experiment
// names, it puts the address and the type into the module, where gpuexp reads them without running
// anything. It includes no standard header, since each would slow every compile, and keeps to
// C++14.
#pragma once

#include "type_layout.h"

struct CUstream_st;
struct cublasContext;
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
struct __nv_fp8_e4m3;
struct __nv_fp8x2_e4m3;
struct __nv_fp8x4_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8x2_e5m2;
struct __nv_fp8x4_e5m2;

#ifdef GPUEXP_CUBIN
#define GPUEXP_STORAGE __device__
#define GPUEXP_ROOT __device__
#else
#define GPUEXP_STORAGE __attribute__((used))
#define GPUEXP_ROOT __attribute__((visibility("default")))  // The linker keeps what is exported.
#endif

namespace gpuexp {

template <TypeLayout::Scalar Kind, long long Bytes>
struct ScalarInfo {
  static constexpr TypeLayout::Scalar scalar = Kind;
  static constexpr long long bytes = Bytes;
};

template <class T, class = void>
struct ScalarOf : ScalarInfo<TypeLayout::other, 0> {};
template <class T>
struct ScalarOf<const T> : ScalarOf<T> {};
template <class T>
struct ScalarOf<volatile T> : ScalarOf<T> {};
template <class T>
struct ScalarOf<const volatile T> : ScalarOf<T> {};
template <>
struct ScalarOf<bool> : ScalarInfo<TypeLayout::boolean, 1> {};

#define GPUEXP_SCALAR_OF(Type, kind, bytes) \
  template <>                               \
  struct ScalarOf<Type> : ScalarInfo<TypeLayout::kind, bytes> {};
#define GPUEXP_VECTORS_OF(name, kind, bytes) \
  GPUEXP_SCALAR_OF(name##1, kind, bytes)     \
  GPUEXP_SCALAR_OF(name##2, kind, bytes)     \
  GPUEXP_SCALAR_OF(name##3, kind, bytes)     \
  GPUEXP_SCALAR_OF(name##4, kind, bytes)
#define GPUEXP_INTEGER(Type, name)                                \
  GPUEXP_SCALAR_OF(signed Type, signed_integer, sizeof(Type))     \
  GPUEXP_SCALAR_OF(unsigned Type, unsigned_integer, sizeof(Type)) \
  GPUEXP_VECTORS_OF(name, signed_integer, sizeof(Type))           \
  GPUEXP_VECTORS_OF(u##name, unsigned_integer, sizeof(Type))

#ifdef __CUDACC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1215, 1444  // the 32-byte vectors are deprecated
#endif
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
GPUEXP_INTEGER(char, char)
GPUEXP_INTEGER(short, short)
GPUEXP_INTEGER(int, int)
GPUEXP_INTEGER(long, long)
GPUEXP_INTEGER(long long, longlong)
GPUEXP_VECTORS_OF(float, ieee, 4)
GPUEXP_VECTORS_OF(double, ieee, 8)
#pragma GCC diagnostic pop
#ifdef __CUDACC__
#pragma nv_diagnostic pop
#endif
GPUEXP_SCALAR_OF(char, signed_integer, 1)
GPUEXP_SCALAR_OF(dim3, unsigned_integer, 4)
GPUEXP_SCALAR_OF(float, ieee, 4)
GPUEXP_SCALAR_OF(double, ieee, 8)
GPUEXP_SCALAR_OF(__half, ieee, 2)
GPUEXP_SCALAR_OF(__half2, ieee, 2)
GPUEXP_SCALAR_OF(__nv_bfloat16, brain_float, 2)
GPUEXP_SCALAR_OF(__nv_bfloat162, brain_float, 2)
GPUEXP_SCALAR_OF(__nv_fp8_e4m3, e4m3, 1)
GPUEXP_SCALAR_OF(__nv_fp8x2_e4m3, e4m3, 1)
GPUEXP_SCALAR_OF(__nv_fp8x4_e4m3, e4m3, 1)
GPUEXP_SCALAR_OF(__nv_fp8_e5m2, e5m2, 1)
GPUEXP_SCALAR_OF(__nv_fp8x2_e5m2, e5m2, 1)
GPUEXP_SCALAR_OF(__nv_fp8x4_e5m2, e5m2, 1)

// An array has its elements' scalar type, and an enumeration has its underlying type.
template <class T, bool = __is_enum(T)>
struct Element : ScalarOf<T> {};
template <class T>
struct Element<T, true> : ScalarOf<__underlying_type(T)> {};
template <class T, decltype(sizeof(0)) N>
struct Element<T[N], false> : Element<T> {};

template <class T>
struct Parameter {
  static constexpr TypeLayout layout() {
    return {TypeLayout::value, Element<T>::scalar, Element<T>::bytes, sizeof(T), alignof(T)};
  }
  static T& from(void* bytes) { return *static_cast<T*>(bytes); }
};
template <class T>
struct Parameter<T&> : Parameter<T> {};
template <class T>
struct Parameter<T*> {
  static constexpr TypeLayout layout() {
    return {TypeLayout::pointer, Element<T>::scalar, Element<T>::bytes, sizeof(T*), alignof(T*)};
  }
  static T* from(void* bytes) { return *static_cast<T**>(bytes); }
};

// A host function's stream or cuBLAS handle is not among its `args`: host.h supplies it.
template <class T>
T* supply();
template <class T>
struct Supplied {
  static constexpr TypeLayout layout() {
    return {TypeLayout::supplied, TypeLayout::other, 0, sizeof(T*), alignof(T*)};
  }
  static T* from(void*) { return supply<T>(); }
};
template <>
struct Parameter<CUstream_st*> : Supplied<CUstream_st> {};
template <>
struct Parameter<cublasContext*> : Supplied<cublasContext> {};

// The types are in this variable's mangled name, and their layouts in its contents.
template <int Id, class... Types>
GPUEXP_STORAGE TypeLayout types[sizeof...(Types) + 1] = {Parameter<Types>::layout()..., {}};

template <class... Types>
struct List {
  template <int Id>
  static constexpr const void* described() {
    return types<Id, Types...>;
  }
};
template <class Result, class... Types>
List<Types...> parameters_of(Result (*)(Types...));

// A kernel returns void, which tells a kernel named `norm` from CUDA's function of that name.
template <class... Types>
auto as_kernel(void (*kernel)(Types...)) -> decltype(kernel);

template <int... I>
struct Indices {};
template <int N, int... I>
struct CountTo : CountTo<N - 1, N - 1, I...> {};
template <int... I>
struct CountTo<0, I...> : Indices<I...> {};

// These return a test's result, and -1 for a function that does not return bool.
template <class Result, class... Types, int... I>
int call(Result (*function)(Types...), void** arguments, Indices<I...>) {
  function(Parameter<Types>::from(arguments[I])...);
  return -1;
}
template <class... Types, int... I>
int call(bool (*function)(Types...), void** arguments, Indices<I...>) {
  return function(Parameter<Types>::from(arguments[I])...);
}
template <class Result, class... Types>
int call(Result (*function)(Types...), void** arguments) {
  return call(function, arguments, CountTo<sizeof...(Types)>{});
}

}  // namespace gpuexp

#define GPUEXP_ENTRY(id, address, ...)                                         \
  extern "C" {                                                                 \
  GPUEXP_ROOT const void* gpuexp_entry_##id[] = {__VA_ARGS__::described<id>(), \
                                                 (const void*)address};        \
  }

#ifdef GPUEXP_CUBIN

// Host code takes the kernel's address, which instantiates a template as a launch would, and the
// variable `named` has the kernel in its mangled name. Taking the address in device code may change
// the machine code, so GPUEXP_BY_ADDRESS does that only for a name that cannot be read back.
namespace gpuexp {
template <class Kernel, Kernel>
__device__ char named = 1;
}
#ifdef GPUEXP_BY_ADDRESS
#define GPUEXP_NAME(Kernel, ...) (static_cast<Kernel>(&__VA_ARGS__))
#else
#define GPUEXP_NAME(Kernel, ...) (&gpuexp::named<Kernel, &__VA_ARGS__>)
#endif
#define GPUEXP_FUNCTION(id, ...)                                      \
  using gpuexp_type_##id = decltype(gpuexp::as_kernel(&__VA_ARGS__)); \
  gpuexp_type_##id gpuexp_kernel_##id = &__VA_ARGS__;                 \
  GPUEXP_ENTRY(id, GPUEXP_NAME(gpuexp_type_##id, __VA_ARGS__),        \
               decltype(gpuexp::parameters_of(gpuexp_type_##id())))
#define GPUEXP_VARIABLE(id, name) GPUEXP_ENTRY(id, &name, gpuexp::List<decltype(name)>)

#else

// A library exports gpuexp_use_ID: it calls the function with one pointer for each parameter, or
// returns the variable's address on the device.
#define GPUEXP_EXPORT extern "C" __attribute__((visibility("default")))
#ifdef GPUEXP_HOST_LIBRARY
#define GPUEXP_ADDRESS_OF(name) gpuexp::address_on_device(&name)
#else
#define GPUEXP_ADDRESS_OF(name) (void*)&name
#endif
#define GPUEXP_FUNCTION(id, ...)                                           \
  GPUEXP_ENTRY(id, nullptr, decltype(gpuexp::parameters_of(&__VA_ARGS__))) \
  GPUEXP_EXPORT int gpuexp_use_##id(void** gpuexp_arguments) {             \
    return gpuexp::call(&__VA_ARGS__, gpuexp_arguments);                   \
  }
#define GPUEXP_VARIABLE(id, name)                         \
  GPUEXP_ENTRY(id, nullptr, gpuexp::List<decltype(name)>) \
  GPUEXP_EXPORT void* gpuexp_use_##id() { return GPUEXP_ADDRESS_OF(name); }

#endif
