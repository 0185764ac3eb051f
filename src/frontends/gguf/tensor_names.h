// GGUF's names for the tensors of transformers.
#pragma once

#include <string>
#include <string_view>

namespace thinbit {

// "blk.3.attn_q.bias" for "model.layers.3.self_attn.q_proj.bias". An unknown name is unchanged.
std::string gguf_tensor_name(const std::string& name, std::string_view model_type);

}  // namespace thinbit
