#include "base/documents.h"

#include "base/error.h"
#include "base/file.h"

namespace thinbit {

Documents Documents::in_folder(const std::filesystem::path& folder) {
  const auto find = [folder](const std::string& name) -> std::optional<Document> {
    const std::filesystem::path path = folder / name;
    // A dangling link counts, so that it is an error and not a reason to do without.
    std::error_code ignored;
    if (!exists(symlink_status(path, ignored))) return std::nullopt;
    Document document{read_file(path), path.string()};
    refuse_lfs_pointer(document.bytes, path);
    return document;
  };
  return {folder.string(), find};
}

Document Documents::get(const std::string& name) const {
  std::optional<Document> document = find(name);
  if (!document) fail("{} has no {}", model, name);
  return std::move(*document);
}

Json Documents::json_object(const std::string& name) const {
  const std::optional<Document> document = find(name);
  return document ? parse_json_object(document->bytes, document->place) : Json::object();
}

}  // namespace thinbit
