#include "python/tensors.h"

namespace opbench::python {
namespace {

// These two have the layouts of DLTensor and DLPackExchangeAPI in version 1 of DLPack.
struct Described {
  char* data;
  int32_t device_type, device_id, rank;
  uint8_t kind, bits;
  uint16_t lanes;
  const int64_t *shape, *strides;
  uint64_t byte_offset;
};

struct Exchange {
  uint32_t major, minor;
  void* unused[4];
  int (*describe)(void* tensor, Described* out);
};

constexpr int32_t kCpu = 1;
constexpr uint8_t kInteger = 0, kUnsigned = 1, kFloat = 2, kBfloat = 4;

// Leaked on purpose: a static object would be released after the interpreter has gone.
struct Torch {
  nb::handle tensor, parameter, is_neg, per_tensor_affine, per_channel_affine, quantized_dtypes[3];
  // These are attributes' names.
  nb::handle dtype, is_cpu, shape, stride, data_ptr, qscheme, q_scale, q_zero_point;
  const Exchange* exchange = nullptr;
} torch;

void meet_torch() {
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!module || !nb::hasattr(module, "nn")) return;
  torch.tensor = nb::getattr(module, "Tensor").release();
  torch.parameter = nb::getattr(module.attr("nn"), "Parameter").release();
  torch.is_neg = nb::getattr(torch.tensor, "is_neg").release();
  // A torch may have removed its quantized dtypes.
  const auto optional = [&](const char* name) {
    return nb::getattr(module, name, nb::none()).release();
  };
  torch.per_tensor_affine = optional("per_tensor_affine");
  torch.per_channel_affine = optional("per_channel_affine");
  torch.quantized_dtypes[int(QType::quint8)] = optional("quint8");
  torch.quantized_dtypes[int(QType::qint8)] = optional("qint8");
  torch.quantized_dtypes[int(QType::qint32)] = optional("qint32");
  const auto name = PyUnicode_InternFromString;
  torch.dtype = name("dtype"), torch.is_cpu = name("is_cpu"), torch.shape = name("shape");
  torch.stride = name("stride"), torch.data_ptr = name("data_ptr"), torch.qscheme = name("qscheme");
  torch.q_scale = name("q_scale"), torch.q_zero_point = name("q_zero_point");
  const nb::object capsule = nb::getattr(torch.tensor, "__dlpack_c_exchange_api__", nb::none());
  constexpr const char* kName = "dlpack_exchange_api";
  if (!PyCapsule_IsValid(capsule.ptr(), kName)) return;
  const auto* exchange = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  if (exchange->major == 1 && exchange->describe) torch.exchange = exchange;
}

int numpy_type_for(const Described& tensor) {
  if (tensor.kind == kBfloat && tensor.bits == 16) return NPY_UINT16;
  if (tensor.kind == kUnsigned && tensor.bits == 8) return NPY_UINT8;
  if (tensor.kind == kInteger && tensor.bits >= 32)
    return tensor.bits == 32 ? NPY_INT32 : NPY_INT64;
  if (tensor.kind != kFloat) return NPY_NOTYPE;
  return tensor.bits == 16 ? NPY_FLOAT16 : tensor.bits == 32 ? NPY_FLOAT32 : NPY_FLOAT64;
}

// Anything unusual is left to Python, which also has the error messages.
std::optional<View> exchanged(nb::handle source) {
  if (!torch.tensor) meet_torch();
  const nb::handle type = source.type();
  if (!torch.exchange || !(type.is(torch.tensor) || type.is(torch.parameter))) return {};
  Described found;
  if (torch.exchange->describe(source.ptr(), &found) != 0) return PyErr_Clear(), std::nullopt;
  const int numpy_type = numpy_type_for(found);
  const bool is_usual = found.device_type == kCpu && found.data && found.strides &&
                        found.rank <= NPY_MAXDIMS && numpy_type != NPY_NOTYPE;
  // The imaginary part of a conjugate is the negative of what is stored, which DLPack cannot say.
  if (!is_usual || (found.kind >= kFloat && torch.is_neg(source).is(Py_True))) return {};
  return View{view_at(found.data + found.byte_offset, found.rank, found.shape, found.strides,
                      numpy_type, source),
              found.kind == kBfloat};
}

}  // namespace

Array view_at(void* data, int rank, const int64_t* shape, const int64_t* strides, int numpy_type,
              nb::handle owner) {
  npy_intp lengths[NPY_MAXDIMS], steps[NPY_MAXDIMS];
  for (int axis = 0; axis < rank; ++axis) {
    lengths[axis] = static_cast<npy_intp>(shape[axis]);
    steps[axis] = static_cast<npy_intp>(strides[axis]) * item_size(numpy_type);
  }
  Array view(PyArray_New(&PyArray_Type, rank, lengths, numpy_type, steps, data, 0,
                         NPY_ARRAY_WRITEABLE, nullptr));
  if (PyArray_SetBaseObject(view.raw(), owner.inc_ref().ptr()) < 0) throw nb::python_error();
  return view;
}

std::optional<QuantizedParts> tensor_parts_of(nb::handle source) {
  if (!torch.tensor) meet_torch();
  if (!source.type().is(torch.tensor)) return {};
  const nb::object dtype = source.attr(torch.dtype);
  int type = 0;
  while (type < 3 && !dtype.is(torch.quantized_dtypes[type])) ++type;
  if (type == 3 || !nb::getattr(source, torch.is_cpu).is(Py_True)) return {};
  const nb::object scheme = source.attr(torch.qscheme)();
  if (!scheme.is(torch.per_tensor_affine) && !scheme.is(torch.per_channel_affine)) return {};
  const nb::tuple lengths = nb::borrow<nb::tuple>(nb::getattr(source, torch.shape));
  const nb::tuple steps = nb::borrow<nb::tuple>(source.attr(torch.stride)());
  auto* data = reinterpret_cast<void*>(nb::cast<uintptr_t>(source.attr(torch.data_ptr)()));
  if (!data || lengths.size() > NPY_MAXDIMS) return {};
  int64_t shape[NPY_MAXDIMS], strides[NPY_MAXDIMS];
  for (size_t axis = 0; axis < lengths.size(); ++axis) {
    shape[axis] = nb::cast<int64_t>(lengths[axis]);
    strides[axis] = nb::cast<int64_t>(steps[axis]);
  }
  const Array values = view_at(data, static_cast<int>(lengths.size()), shape, strides,
                               numpy_type_of(static_cast<QType>(type)), source);
  if (scheme.is(torch.per_channel_affine)) {
    return QuantizedParts{values.object(), source.attr("q_per_channel_scales")(),
                          source.attr("q_per_channel_zero_points")(),
                          source.attr("q_per_channel_axis")()};
  }
  return QuantizedParts{values.object(), source.attr(torch.q_scale)(),
                        source.attr(torch.q_zero_point)(), nb::none()};
}

View view_of(nb::handle source) {
  if (PyArray_CheckExact(source.ptr())) {
    const Array array(source.inc_ref().ptr());
    if (PyArray_TYPE(array.raw()) < NPY_USERDEF) return {array, false};
  } else if (const std::optional<View> view = exchanged(source)) {
    return *view;
  }
  const nb::object found =
      nb::module_::import_("opbench.kernels._arguments").attr("stored")(source);
  return {Array(nb::object(found[0]).release().ptr()), found[1].equal(nb::str("bfloat16"))};
}

}  // namespace opbench::python
