// Reads a GGUF tensor row by row, with every weight as it is stored.
#pragma once

#include "formats/gguf_header.h"
#include "formats/weights.h"

namespace thinbit {

// Throws if its type is not supported, or its blocks do not fit in the file.
StoredTensor stored_tensor(const GgufTensor& tensor);

}  // namespace thinbit
