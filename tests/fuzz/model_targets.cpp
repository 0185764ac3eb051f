// Plans, and .thinbit files, which are loaded and then run.
#include "base/file.h"
#include "base/json.h"
#include "engine/model.h"
#include "engine/small_model.h"
#include "fuzz/targets.h"
#include "support/bytes.h"

namespace thinbit::fuzzing {
namespace {

Machine& machine() {
  static Machine one_thread({.threads = 1, .isa = ""});
  return one_thread;
}

ModelSource small_source(const std::string& type) {
  const Scratch folder;
  write_small_checkpoint(folder, type);
  return open_checkpoint(folder.path());
}

// The parts are a plan's file, and then rules.
void read_plan(std::string_view input) {
  static const ModelSource source = small_source("lfm2");
  PlanRequest request{.entries = read_entries(parse_json(take_part(input), "plan"), "plan")};
  while (!input.empty()) request.rules.emplace_back(take_part(input));
  LanguageModel model = import_language_model(source);
  Plan plan(model);
  plan.amend(request);
  plan.apply(model.graph);
  fuse(model.graph);
  lower(model.graph);

  const std::string printed = plan.to_json().dump();
  Plan again(model);
  try {
    again.amend({.entries = read_entries(parse_json(printed, "printed"), "printed")});
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
  if (again.to_json().dump() != printed) throw std::logic_error("the plan reads back differently");
}

Inputs plan_seeds() {
  return {R"([{"part": "group_conv", "idx": 0, "precision": "A_BF16_W_INT8"},
 {"part": "single_post", "idx": 1, "precision": "A_INT8_W_INT4"},
 {"part": "head", "precision": "BF16"},
 {"part": "group_cache", "idx": 0, "precision": "BF16"},
 {"part": "group_cache", "idx": 32, "precision": "BF16"},
 {"part": "single_cache", "idx": 63, "precision": "BF16"},
 {"part": "single_cache", "idx": 127, "precision": "BF16"}])",
          join_parts({R"({"plan": []})", "decode:0-1,1=int4", "embedding=f32"})};
}

std::filesystem::path compile_small(const std::string& type, const std::string& rule) {
  const Scratch folder;
  write_small_checkpoint(folder, type);
  const std::filesystem::path path = scratch() / (type + ".thinbit");
  write_compiled_file(compile(folder.path(), {.plan = {.rules = {rule}}}, machine().pool), path,
                      machine().pool);
  return path;
}

const std::vector<std::filesystem::path>& compiled_models() {
  static const std::vector paths = {compile_small("lfm2", "decode=int4"),
                                    compile_small("qwen2", "pre=bf16")};
  return paths;
}

void run_model(const std::filesystem::path& path) {
  const Model model(path, {}, machine());
  const std::unique_ptr<Decoder> decoder = model.decoder({2, 2});
  Stream stream = decoder->new_stream();
  const std::vector<Token> tokens = some_tokens(3, 1);
  decoder->run_in_chunks({&stream, tokens, 1});
  decoder->run_in_chunks({&stream, std::span(tokens).first(1), 1, generated_phase});
}

// The input lacks the checksum, so that a change gets past it.
void read_whole_file(std::string_view input) {
  std::string bytes = std::string(input) + bytes_of<uint64_t>(0);
  const uint64_t checksum = model_file_checksum(std::as_bytes(std::span(bytes)), machine().pool);
  run_model(scratch().write("fuzzed.thinbit", bytes.replace(input.size(), 8, bytes_of(checksum))));
}

Inputs whole_file_seeds() {
  const std::string bytes = read_file(compiled_models().front());
  return {bytes.substr(0, bytes.size() - 8)};
}

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Most of a file is weights, and the description cannot change its length in place. So here the
// first part chooses a model, and the second replaces its description.
void read_description(std::string_view input) {
  const auto& source = compiled_models()[take_part(input).size() % compiled_models().size()];
  const std::string bytes = read_file(source);
  const SafetensorsFile original(source);
  ModelFileWriter::Sizes sizes;
  std::vector<std::string_view> contents;
  const auto add = [&](const std::string& name, std::string_view content) {
    sizes.emplace_back(name, content.size());
    contents.push_back(content);
  };
  for (const TensorInfo& tensor : original.tensors()) {
    if (tensor.name == "model" || tensor.bytes % 64 != 0) continue;
    add(tensor.name, std::string_view(bytes).substr(tensor.offset, tensor.bytes));
  }
  add("model", input);
  ModelFileWriter writer(scratch() / "fuzzed.thinbit", sizes, {});
  for (size_t i = 0; i < contents.size(); ++i) {
    writer.write(i, 0, std::as_bytes(std::span(contents[i])));
  }
  writer.commit(machine().pool);
  run_model(scratch() / "fuzzed.thinbit");
}

Inputs description_seeds() {
  Inputs seeds;
  for (const std::filesystem::path& path : compiled_models()) {
    const ModelFile file(path, machine().pool);
    seeds.push_back(join_parts(
        {std::string(seeds.size(), '+'), std::string(as_text(file.find("model").value()))}));
  }
  return seeds;
}

}  // namespace

FuzzTarget plan_target() { return {{{read_plan, plan_seeds}}}; }

FuzzTarget thinbit_target() {
  return {{{read_whole_file, whole_file_seeds}, {read_description, description_seeds}}};
}

}  // namespace thinbit::fuzzing
