#include "hub/digest.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "base/error.h"

namespace thinbit {
namespace {

// The hash of `start` followed by the bytes of `file`, if there is one.
std::string digest(const EVP_MD* algorithm, std::string_view start, const File* file) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  const auto check = [](int result) { require(result == 1, "OpenSSL cannot compute a hash"); };
  check(context ? EVP_DigestInit_ex(context.get(), algorithm, nullptr) : 0);
  check(EVP_DigestUpdate(context.get(), start.data(), start.size()));

  const int64_t size = file != nullptr ? file->size() : 0;
  std::vector<std::byte> piece;
  for (int64_t offset = 0; offset < size; offset += std::ssize(piece)) {
    piece.resize(std::min<int64_t>(size - offset, 1 << 18));
    file->read_at(offset, piece);
    check(EVP_DigestUpdate(context.get(), piece.data(), piece.size()));
  }

  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned length = 0;
  check(EVP_DigestFinal_ex(context.get(), hash.data(), &length));
  std::string text;
  for (unsigned i = 0; i < length; ++i) text += fmt::format("{:02x}", hash[i]);
  return text;
}

}  // namespace

std::string sha256_of_file(const File& file) { return digest(EVP_sha256(), {}, &file); }

std::string git_blob_hash(const File& file) {
  return digest(EVP_sha1(), "blob " + std::to_string(file.size()) + '\0', &file);
}

std::string sha256(std::string_view text) { return digest(EVP_sha256(), text, nullptr); }

bool is_hex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

}  // namespace thinbit
