#include "engine/graph_file.h"

#include <cstring>

#include "base/sizes.h"
#include "engine/compiled_file.h"
#include "frontends/config.h"
#include "text/stored_documents.h"

namespace thinbit {
namespace {

constexpr const char* nodes_name = "onnx";
constexpr const char* plan_name = "plan";
constexpr const char* initializer_prefix = "initializer ";
constexpr std::array grids = {std::pair(&LayerPlan::grid, "input "),
                              std::pair(&LayerPlan::result_grid, "result ")};
constexpr const char* shift_prefix = "shift ";

std::vector<float> floats_in(const ModelFile& file, const std::string& name) {
  const auto bytes = file.find(name).value_or(std::span<const std::byte>{});
  std::vector<float> values(bytes.size() / sizeof(float));
  std::copy_n(bytes.begin(), values.size() * sizeof(float),
              reinterpret_cast<std::byte*>(values.data()));
  return values;
}

}  // namespace

bool holds_graph(const std::filesystem::path& path) {
  return SafetensorsFile(path).find(nodes_name) != nullptr;
}

OnnxModel onnx_in(const std::shared_ptr<const ModelFile>& file) {
  const auto find = [&](const std::string& name, const OnnxTensor& tensor) -> std::optional<Array> {
    const std::byte* const data = find_tensor(
        *file, initializer_prefix + name,
        round_up(std::min(byte_count(tensor.type.dtype, tensor.shape), file->size()), chunk_bytes));
    if (data == nullptr) return std::nullopt;
    return Array(tensor.type.dtype, tensor.shape, data, file);
  };
  return OnnxModel::parse(text_in(*file, nodes_name), file->path().string(), find);
}

GraphPlan plan_in(const ModelFile& file) {
  const std::string source = file.path().string();
  const Json json = parse_json_object(text_in(file, plan_name), source);
  const Config config = Config::from_json(json, source);
  GraphPlan plan;
  plan.attention = config.text("attention") == "bf16" ? Encoding::bf16 : Encoding::f32;
  const std::vector<std::string> names = config.texts("layers");
  const std::vector<std::string> formats = config.texts("formats");
  if (names.size() != formats.size()) config.refuse("formats");
  for (size_t i = 0; i < names.size(); ++i) {
    LayerPlan& layer = plan.layers[names[i]];
    layer.format = WeightFormat::named(formats[i]);
    layer.bias_shift = floats_in(file, shift_prefix + names[i]);
    for (const auto& [grid, prefix] : grids) {
      const std::vector<float> scales = floats_in(file, prefix + ("scales " + names[i]));
      if (!scales.empty())
        layer.*grid =
            std::make_shared<Grid>(scales, floats_in(file, prefix + ("zeros " + names[i])));
    }
    layer.is_static = layer.grid != nullptr;
  }
  return plan;
}

void write_graph_file(const std::filesystem::path& path, const OnnxModel& onnx,
                      const GraphPlan& plan, const GraphProgram& program,
                      const Documents& documents, ThreadPool& pool) {
  ModelFileWriter::Sizes sizes;
  std::vector<std::span<const std::byte>> contents;
  const auto add = [&](const std::string& name, const auto& values, int64_t unit = 1) {
    contents.push_back(std::as_bytes(std::span(values)));
    sizes.emplace_back(name, round_up(std::ssize(contents.back()), unit));
  };
  for (const PackedTensor& matrix : program.matrices()) {
    add(matrix.name, std::span(program.constants().at(matrix.name), matrix.bytes));
  }
  const ImportedGraph& imported = program.imported();
  for (const auto& [name, tensor] : onnx.initializers) {
    if (tensor.array && (imported.initializers_read->contains(name) ||
                         !imported.initializers_packed.contains(name))) {
      add(initializer_prefix + name, tensor.array->bytes(), chunk_bytes);
    }
  }
  Json json = {{"attention", traits_of(plan.attention).name},
               {"layers", Json::array()},
               {"formats", Json::array()}};
  for (const auto& [name, layer] : plan.layers) {
    json["layers"].push_back(name);
    json["formats"].push_back(layer.format.name());
    if (!layer.bias_shift.empty()) add(shift_prefix + name, layer.bias_shift);
    for (const auto& [grid, prefix] : grids) {
      if (!(layer.*grid)) continue;
      add(prefix + ("scales " + name), (layer.*grid)->scales);
      add(prefix + ("zeros " + name), (layer.*grid)->zeros);
    }
  }
  const std::string plan_text = json.dump();
  add(plan_name, plan_text);
  add(nodes_name, onnx.skeleton);
  const auto stored = documents_to_store(documents);
  for (const auto& [name, bytes] : stored) add(document_prefix + name, bytes);

  ModelFileWriter writer(path, sizes, {});
  for (size_t i = 0; i < contents.size(); ++i) {
    writer.write(i, 0, contents[i]);
    writer.write(i, std::ssize(contents[i]),
                 std::vector<std::byte>(sizes[i].second - contents[i].size()));
  }
  writer.commit(pool);
}

}  // namespace thinbit
