#include "hub/http.h"

#include <curl/curl.h>

#include <cctype>
#include <exception>

#include "hub/settings.h"

namespace thinbit {
namespace {

constexpr int max_redirects = 10;

std::string adopt(char* text) {
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text != nullptr ? text : "";
}

// "https://host:443". Unlike the URL, it holds no password or signature, so errors may show it.
std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  require(code == CURLUE_OK, "the hub's address is not valid: {}", curl_url_strerror(code));
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    return adopt(text);
  };
  return part(CURLUPART_SCHEME) + "://" + part(CURLUPART_HOST) + ":" + part(CURLUPART_PORT);
}

long status_of(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

void collect_headers(CURL* curl, Response& response) {
  std::erase_if(response.headers, [](const auto& entry) { return !entry.first.starts_with("x-"); });
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr) {
    std::string name = header->name;
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    response.headers[name] = header->value;
  }
}

struct Body {
  CURL* curl;
  const HttpClient::Sink* sink;
  int64_t asked_offset;
  int64_t received = 0;
  std::exception_ptr failure = nullptr;  // It must not unwind through libcurl.
};

size_t receive(char* data, size_t, size_t count, void* state) {
  Body& body = *static_cast<Body*>(state);
  const long status = status_of(body.curl);
  if (status != 200 && status != 206) return count;
  try {
    const int64_t start = status == 206 ? body.asked_offset : 0;
    (*body.sink)(start + body.received, std::as_bytes(std::span(data, count)));
    body.received += static_cast<int64_t>(count);
    return count;
  } catch (...) {
    body.failure = std::current_exception();
    return 0;
  }
}

void configure(CURL* curl) {
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "thinbit");
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 18);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 15L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, hub_timeout_seconds());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
  const std::string authorities = certificate_file();
  if (!authorities.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, authorities.c_str());
}

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

std::string escape_url(const std::string& text) {
  return adopt(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

HttpClient::HttpClient()
    : endpoint_(hub_endpoint()), token_(hub_token()), curl_(curl_easy_init(), curl_easy_cleanup) {
  require(curl_ != nullptr, "cannot start libcurl");
}

Response HttpClient::request(const std::string& path, int64_t offset, const Sink* sink) {
  std::string url = endpoint_ + path;
  Response response;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    exchange(url, offset, sink, response);
    char* next = nullptr;
    curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &next);
    if (next == nullptr || (sink == nullptr && response.headers.contains("x-linked-size"))) {
      return response;
    }
    require(!url.starts_with("https:") || origin_of(next).starts_with("https:"),
            "{} redirects to {}, which is not encrypted", origin_of(url), origin_of(next));
    url = next;
  }
  fail("{} redirects more than {} times", origin_of(endpoint_), max_redirects);
}

void HttpClient::exchange(const std::string& url, int64_t offset, const Sink* sink,
                          Response& response) {
  CURL* curl = curl_.get();
  curl_easy_reset(curl);  // Keeps the open connections.
  configure(curl);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, sink == nullptr ? 1L : 0L);
  if (offset > 0) curl_easy_setopt(curl, CURLOPT_RANGE, fmt::format("{}-", offset).c_str());
  const std::string origin = origin_of(url);
  if (has_token() && origin == origin_of(endpoint_)) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token_.c_str());
  }
  Body body{curl, sink, offset};
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);

  const CURLcode code = curl_easy_perform(curl);
  if (body.failure) std::rethrow_exception(body.failure);
  if (code != CURLE_OK) {
    curl_off_t connected_after = 0;
    curl_easy_getinfo(curl, CURLINFO_PRETRANSFER_TIME_T, &connected_after);
    throw NetworkError(
        fmt::format("the request to {} failed: {}", origin, curl_easy_strerror(code)),
        connected_after == 0);
  }
  response.status = status_of(curl);
  if (response.status == 429 || response.status >= 500) {
    throw NetworkError(fmt::format("{} is busy or broken (HTTP {})", origin, response.status));
  }
  collect_headers(curl, response);
}

}  // namespace thinbit
