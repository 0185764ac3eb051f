// The documents that a compiled model carries.
#pragma once

#include <map>
#include <string>

#include "base/documents.h"

namespace thinbit {

// The bytes of those that exist, by name, with the tokenizer in its compact form. They depend on
// the documents' bytes alone. Throws if the model has a tokenizer that thinbit cannot load.
std::map<std::string, std::string> documents_to_store(const Documents& documents);

}  // namespace thinbit
