#include "engine/compiled_file.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/progress.h"
#include "frontends/graph_json.h"
#include "ops/indexing.h"
#include "quantize/pack_constants.h"
#include "tensor/panel.h"
#include "text/stored_documents.h"

namespace thinbit {
namespace {

constexpr const char* description_name = "model";

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Constant::Reader reader_of(const Constant& constant, const std::shared_ptr<const ModelFile>& file) {
  std::array<const std::byte*, phase_count> data{};
  for (const Phase phase : phases) {
    data[phase] = find_tensor(*file, constant.tensor_name(phase), constant.tensor_bytes(phase));
    require(data[phase] != nullptr, "{} lacks the tensor {:.200}", file->path().native(),
            constant.tensor_name(phase));
  }
  return [file, data, type = constant.type](const WeightFormat& wanted, int64_t index,
                                            WeightRow& row) {
    if (!type.packing) {
      row.reset({Encoding::f32}, type.columns);
      std::memcpy(row.values.data(), data.front(), type.columns * sizeof(float));
      return;
    }
    // Without the very format, the one with more bits.
    const auto merit = [&](const WeightFormat& format) {
      return std::pair(format.storage() == wanted, format.traits().bits);
    };
    const Packing& formats = *type.packing;
    const auto best = std::ranges::max_element(formats, {}, merit) - formats.begin();
    load_channel(PanelLayout(formats[best], type.columns), data[best], index, row);
  };
}

// A decoder trusts these. Returns the size of the vocabulary.
int64_t check_edges(const Graph& graph, const std::string& source) {
  std::map<std::string, const Node*> edges;
  size_t count = 0;
  for (const Node* node : graph.nodes()) {
    if (node->as<Input>() == nullptr && node->as<Output>() == nullptr) continue;
    edges[node->op->name() + " " + node->op->attributes()] = node;
    ++count;
  }
  const Node* tokens = edges[std::string("Input ") + token_input];
  const Node* logits = edges[std::string("Output ") + logits_output];
  if (count != 3 || tokens == nullptr || logits == nullptr ||
      edges[std::string("Input ") + position_input] == nullptr || !logits->type.is_plain_f32() ||
      logits->type.rows.symbol != Symbol::outputs) {
    fail("{} does not go from tokens and positions to logits", source);
  }
  bool embeds = false;
  for (const Node* node : graph.nodes()) {
    if (node->as<Embedding>() == nullptr) continue;
    embeds = true;
    require(node->inputs[0] == tokens && node->inputs[1]->type.rows.size == logits->type.columns,
            "{} has an embedding that does not fit its vocabulary", source);
  }
  require(embeds, "{} has no embedding", source);
  return logits->type.columns;
}

}  // namespace

const std::byte* find_tensor(const ModelFile& file, const std::string& name, int64_t size) {
  const auto bytes = file.find(name);
  const bool fits = bytes && std::ssize(*bytes) == size &&
                    reinterpret_cast<uintptr_t>(bytes->data()) % chunk_bytes == 0;
  return fits ? bytes->data() : nullptr;
}

std::string_view text_in(const ModelFile& file, const std::string& name) {
  const auto bytes = file.find(name);
  if (!bytes)
    fail("{} holds weights but no model, as the entries of thinbit's cache do",
         file.path().string());
  return as_text(*bytes);
}

Documents documents_in(const std::shared_ptr<const ModelFile>& file) {
  const auto find = [file](const std::string& name) -> std::optional<Document> {
    const auto bytes = file->find(document_prefix + name);
    if (!bytes) return std::nullopt;
    return Document{std::string(as_text(*bytes)), name + " in " + file->path().string()};
  };
  return {file->path().string(), find};
}

CompiledModel read_compiled_file(const std::filesystem::path& path, ThreadPool& pool) {
  const auto file = std::make_shared<const ModelFile>(path, pool);
  const std::string source = path.string();
  Json json = parse_json_object(text_in(*file, description_name), source);

  LanguageModel model;
  model.graph = graph_from_json(
      json["graph"], source, [&](const Constant& constant) { return reader_of(constant, file); });
  const PlanRequest request{.entries = read_entries(json["plan"], source + ", plan")};
  const Config description = Config::from_json(std::move(json), source);
  model.architecture = description.text("architecture");
  model.parameters = std::max<int64_t>(description.integer("parameters"), 1);
  model.vocabulary = check_edges(model.graph, source);
  model.context = description.size("max_context");
  model.sources = {path};
  Plan plan(model);
  plan.amend(request);
  return {std::move(model), plan, description.size("context"), documents_in(file), file};
}

void write_compiled_file(const CompiledModel& compiled, const std::filesystem::path& path,
                         ThreadPool& pool) {
  const LanguageModel& model = compiled.model;
  const Json description = {
      {"architecture", model.architecture}, {"parameters", model.parameters},
      {"max_context", model.context},       {"context", compiled.context},
      {"plan", compiled.plan.to_json()},    {"graph", graph_to_json(model.graph)}};
  std::map<std::string, std::string> others = {{description_name, description.dump()}};
  for (auto& [name, bytes] : documents_to_store(compiled.documents)) {
    others[document_prefix + name] = std::move(bytes);
  }
  write_weights(model.graph, path, {}, others, pool);
}

void write_weights(const Graph& graph, const std::filesystem::path& path, const Metadata& metadata,
                   const std::map<std::string, std::string>& others, ThreadPool& pool) {
  const std::vector<PackedTensor> tensors = tensors_of(graph);
  ModelFileWriter::Sizes sizes;
  int64_t total = 0;
  for (const PackedTensor& tensor : tensors) {
    sizes.emplace_back(tensor.name, tensor.bytes);
    total += tensor.bytes;
  }
  for (const auto& [name, bytes] : others) sizes.emplace_back(name, bytes.size());

  ModelFileWriter writer(path, sizes, metadata);
  Progress progress("Packing", total, Progress::Unit::bytes);
  std::atomic<int64_t> done = 0;
  pack_tensors(tensors, pool, [&](size_t index, int64_t offset, std::span<const std::byte> bytes) {
    writer.write(index, offset, bytes);
    progress.update(done += std::ssize(bytes));
  });
  size_t index = tensors.size();
  for (const auto& [name, bytes] : others)
    writer.write(index++, 0, std::as_bytes(std::span(bytes)));
  writer.commit(pool);
}

std::optional<ConstantTable> find_weights(const Graph& graph, const ModelFile& file) {
  ConstantTable table;
  for (const PackedTensor& tensor : tensors_of(graph)) {
    const std::byte* data = find_tensor(file, tensor.name, tensor.bytes);
    if (data == nullptr) return std::nullopt;
    table[tensor.name] = data;
  }
  return table;
}

}  // namespace thinbit
