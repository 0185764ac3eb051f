// Requests to the hub, through libcurl. Redirects are followed here, one at a time, so that the
// token goes only to the scheme, host and port of the endpoint.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "base/error.h"

namespace thinbit {

// A failure that may pass: no connection, a transfer that stalls or is cut, a busy server.
class NetworkError : public Error {
 public:
  explicit NetworkError(const std::string& message, bool no_connection = false)
      : Error(message), unreachable(no_connection) {}

  // No connection was made, so another attempt would only double the wait.
  bool unreachable;
};

struct Response {
  long status = 0;
  // By lower-case name. A redirect's "x-" headers are kept unless a later answer replaces them.
  std::map<std::string, std::string> headers;

  // Empty if there is none.
  std::string header(const std::string& name) const;
};

// Percent-encodes one component of a URL's path.
std::string escape_url(const std::string& text);

class HttpClient {
 public:
  // Receives the body of a successful answer, with each piece's place in the whole file.
  using Sink = std::function<void(int64_t offset, std::span<const std::byte> bytes)>;

  HttpClient();

  const std::string& endpoint() const { return endpoint_; }
  bool has_token() const { return !token_.empty(); }

  // `path` follows the endpoint. Stops at a redirect that itself describes the file, since the
  // storage behind it may sign its URLs for GET alone.
  Response head(const std::string& path) { return request(path, 0, nullptr); }

  // Asks for the bytes from `offset` on. A server that ignores this starts the sink at 0.
  Response get(const std::string& path, int64_t offset, const Sink& sink) {
    return request(path, offset, &sink);
  }

 private:
  Response request(const std::string& path, int64_t offset, const Sink* sink);
  void exchange(const std::string& url, int64_t offset, const Sink* sink, Response& response);

  std::string endpoint_;
  std::string token_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace thinbit
