// The keys of a GGUF file as the documents of a checkpoint folder: its tokenizer, chat templates,
// end tokens and sampling defaults. Each is made when it is asked for.
#pragma once

#include <filesystem>

#include "base/documents.h"

namespace thinbit {

Documents gguf_documents(const std::filesystem::path& path);

}  // namespace thinbit
