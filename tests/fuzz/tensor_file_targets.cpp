// npy and npz, and safetensors as a checkpoint, quantized or not, and as an adapter.
#include "base/json.h"
#include "formats/checkpoint.h"
#include "formats/npz.h"
#include "frontends/model_source.h"
#include "fuzz/targets.h"
#include "support/bytes.h"
#include "support/zip_files.h"

namespace thinbit::fuzzing {
namespace {

void read_array(std::string_view input) {
  read_npy(scratch().write("array.npy", input)).integers();
}

Inputs array_seeds() {
  const std::string first = "{'descr': '<i8', 'fortran_order': False, 'shape': (1, 3), }\n";
  const std::string second = "{'descr': '>i4', 'fortran_order': True, 'shape': (2, 3, 1)}\n";
  const std::string data(24, '\1');
  return {"\x93NUMPY" + bytes_of<uint16_t>(1) + bytes_of<uint16_t>(first.size()) + first + data,
          "\x93NUMPY" + bytes_of<uint16_t>(3) + bytes_of<uint32_t>(second.size()) + second + data};
}

void read_archive(std::string_view input) { read_npz(scratch().write("arrays.npz", input)); }

Inputs archive_seeds() {
  const Inputs arrays = array_seeds();
  return {write_zip(scratch() / "seed.npz", {{"a.npy", arrays[0]}, {"b.npy", arrays[1]}})};
}

// From two parts: the header, and the data.
std::string take_tensor_file(std::string_view& input) {
  const std::string_view header = take_part(input);
  return bytes_of<uint64_t>(header.size()).append(header).append(take_part(input));
}

struct SeedTensor {
  std::string name;
  std::string dtype;
  Shape shape;
  std::string bytes = {};  // The rest are zeros.
};

std::string tensor_file_parts(const std::string& prefix, const std::vector<SeedTensor>& tensors) {
  Json header = {{"__metadata__", {{"format", "pt"}}}};
  std::string data;
  for (const auto& [name, dtype, shape, bytes] : tensors) {
    const size_t begin = data.size();
    data += bytes;
    data.resize(begin + byte_count(dtype_named(dtype).value(), shape));
    header[prefix + name] = {
        {"dtype", dtype}, {"shape", shape}, {"data_offsets", {begin, data.size()}}};
  }
  return join_parts({header.dump(), data});
}

void read_shards(std::string_view input) {
  std::filesystem::remove(scratch() / single_weights_name);
  scratch().write(shard_index_name, take_part(input));
  scratch().write("shard", input);
  const Checkpoint checkpoint(scratch().path());
  for (const std::string& name : checkpoint.names()) {
    std::vector<float> values(element_count(checkpoint.find(name)->shape));
    checkpoint.read_floats(name, 0, values);
  }
}

Inputs shard_seeds() {
  const std::string parts = tensor_file_parts("", {{"a", "f16", {2, 3}}, {"b", "f32", {}}});
  std::string_view rest = parts;
  return {join_parts({R"({"weight_map": {"a": "shard", "b": "shard"}})", take_tensor_file(rest)})};
}

// The parts are config.json and the tensors, and then the same for any adapter.
void read_module(std::string_view input) {
  scratch().write("config.json", take_part(input));
  scratch().write(single_weights_name, take_tensor_file(input));
  std::shared_ptr<const Weights> weights = open_checkpoint(scratch().path()).weights;
  if (!input.empty()) {
    scratch().write("adapter_config.json", take_part(input));
    scratch().write("adapter_model.safetensors", take_tensor_file(input));
    weights = with_lora(weights, scratch().path());
  }
  for (const char* name : {"lm_head.weight", "lm_head.bias", "model.embed_tokens.weight"}) {
    if (const auto tensor = weights->find(name)) read_rows(*tensor);
  }
  weights->check_all_used();
}

std::string quantized_seed(const std::string& settings, const std::vector<SeedTensor>& tensors) {
  return join_parts(
      {R"({"quantization_config": {)" + settings + "}}", tensor_file_parts("lm_head.", tensors)});
}

std::string compressed_seed(const std::string& weights, const std::vector<SeedTensor>& tensors) {
  return quantized_seed(R"("quant_method": "compressed-tensors", "config_groups": {"a": {)"
                        R"("targets": ["re:.*head", "Linear"], "weights": {)" +
                            weights + "}}}",
                        tensors);
}

std::string adapter_seed(const std::string& base, const std::vector<SeedTensor>& tensors) {
  return join_parts({base,
                     R"({"peft_type": "LORA", "r": 3, "rank_pattern": {"head|lm_head": 2},)"
                     R"("alpha_pattern": {"x": 1}, "use_dora": true, "use_rslora": true})",
                     tensor_file_parts("base_model.model.", tensors)});
}

Inputs module_seeds() {
  std::string groups;
  for (int32_t input = 0; input < 32; ++input) groups += bytes_of(input % 2);
  const std::string gptq =
      quantized_seed(R"("quant_method": "gptq", "sym": false, "dynamic": {"+:a": {"sym": true}})",
                     {{"qweight", "i32", {4, 8}},
                      {"qzeros", "i32", {2, 1}},
                      {"scales", "f16", {2, 8}},
                      {"g_idx", "i32", {32}, groups},
                      {"bias", "bf16", {8}}});
  return {
      gptq,
      quantized_seed(
          R"("quant_method": "gptq", "group_size": -1, "sym": false)",
          {{"qweight", "i32", {3, 32}}, {"qzeros", "i32", {1, 3}}, {"scales", "f32", {1, 32}}}),
      quantized_seed(
          R"("quant_method": "awq", "bits": 4, "version": "gemm")",
          {{"qweight", "i32", {32, 1}}, {"qzeros", "i32", {2, 1}}, {"scales", "f16", {2, 8}}}),
      compressed_seed(R"("num_bits": 3, "group_size": 16, "symmetric": false)",
                      {{"weight_packed", "i32", {5, 3}},
                       {"weight_shape", "i64", {2}, bytes_of<int64_t>(5) + bytes_of<int64_t>(32)},
                       {"weight_scale", "bf16", {5, 2}},
                       {"weight_zero_point", "i32", {1, 2}},
                       {"weight_g_idx", "i32", {32}, groups}}),
      compressed_seed(R"("num_bits": 7, "strategy": "tensor", "symmetric": false)",
                      {{"weight", "i8", {3, 9}},
                       {"weight_scale", "f32", {1}},
                       {"weight_zero_point", "i8", {}}}),
      quantized_seed(
          R"("quant_method": "bitnet", "linear_class": "autobitlinear")",
          {{"weight", "u8", {2, 5}}, {"weight_scale", "bf16", {1}}, {"bias", "f32", {8}}}),
      join_parts(
          {R"({"quantization_config": {"quant_method": "bitnet", "linear_class":)"
           R"("autobitlinear", "quantization_mode": "online", "modules_to_not_convert": ["a"]}})",
           tensor_file_parts("", {{"lm_head.weight", "f32", {2, 3}, bytes_of(1.0F)},
                                  {"model.embed_tokens.weight", "f32", {2, 3}, bytes_of(1.0F)}})}),
      adapter_seed(gptq, {{"lm_head.lora_A.weight", "f16", {2, 32}},
                          {"lm_head.lora_B.weight", "f16", {8, 2}},
                          {"lm_head.lora_B.bias", "f16", {8}},
                          {"lm_head.base_layer.bias", "f16", {8}},
                          {"lm_head.lora_magnitude_vector", "f32", {8}},
                          {"model.embed_tokens.lora_embedding_A", "bf16", {3, 8}},
                          {"model.embed_tokens.lora_embedding_B", "bf16", {32, 3}},
                          {"model.embed_tokens.lora_magnitude_vector", "bf16", {32}}}),
  };
}

}  // namespace

FuzzTarget npy_target() { return {{{read_array, array_seeds}, {read_archive, archive_seeds}}}; }

FuzzTarget safetensors_target() {
  return {{{read_shards, shard_seeds}, {read_module, module_seeds}}};
}

}  // namespace thinbit::fuzzing
