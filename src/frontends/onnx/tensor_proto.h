// The numbers in a TensorProto.
#pragma once

#include <onnx/onnx_pb.h>

#include "frontends/onnx/onnx_model.h"

namespace thinbit {

// Without its array.
OnnxTensor describe(const onnx::TensorProto& proto);

// Nullopt if the message has no data. Files of external data are added to the list, whose first is
// the model's.
std::optional<Array> read_array(const onnx::TensorProto& proto,
                                std::vector<std::filesystem::path>& files);

void clear_data(onnx::TensorProto& proto);

}  // namespace thinbit
