// Makes a graph's inputs from the files and texts that users have.
#pragma once

#include "engine/graph_model.h"
#include "frontends/images/preprocessing.h"
#include "text/tokenizer.h"

namespace thinbit {

class InputReader {
 public:
  explicit InputReader(const GraphModel& model) : model_(model) {}

  static bool reads(const std::filesystem::path& path);
  // An .npz file with any inputs, or an .npy file or an image for the one that is named. A model
  // with one input needs no name.
  Arrays from_file(const std::filesystem::path& path, std::string name = {}) const;
  // For an encoder. A text that is too long for it is cut, or else is an error.
  Arrays from_text(std::string_view text, bool cuts) const;

 private:
  Array from_image(const std::filesystem::path& path, const OnnxInput& input) const;

  const GraphModel& model_;
  mutable std::optional<Preprocessing> preprocessing_;
  mutable std::optional<Tokenizer> tokenizer_;
  mutable int64_t max_tokens_ = 0;
};

// A folder of such files, with its subfolders and whatever else lies there; one such file; or a
// text file with a sample on each line.
class Samples {
 public:
  Samples(const std::filesystem::path& path, const GraphModel& model);

  int64_t size() const { return std::ssize(files_) + std::ssize(lines_); }
  // Checked for the model.
  Arrays operator[](int64_t index) const;
  std::string name_of(int64_t index) const;

 private:
  const GraphModel& model_;
  InputReader reader_;
  std::filesystem::path path_;
  std::vector<std::filesystem::path> files_;
  std::vector<std::string> lines_;
};

}  // namespace thinbit
