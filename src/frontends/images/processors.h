// The image processors of transformers. A preprocessor_config.json may leave out any setting, and
// the processor's class then decides.
#pragma once

#include "base/documents.h"
#include "frontends/config.h"

namespace thinbit {

// The file's settings over its class's defaults, with `size` and `crop_size` as objects, and with
// `crop_pct` only if the class uses it. `model` is config.json. Throws for an unknown class.
Config read_processor_config(const Document& document, const Config& model);

}  // namespace thinbit
