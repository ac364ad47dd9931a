#include "common/json.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <nlohmann/json.hpp>
#include <sodium/utils.h>

#include "common/names.hpp"
#include "common/text.hpp"
#include "common/writer.hpp"

namespace skald {
namespace {

using Json = nlohmann::json;

enum class Tag : std::uint8_t { binary, extension, floating, map };
constexpr auto tags = names<Tag>("$binary", "$extension", "$float", "$map");
constexpr auto tag_contents = names<Tag>("base64 text", "a type from -128 to 127 and base64 text, in a list",
                                         R"("nan", "inf" or "-inf")", "a list of [key, value] pairs");

// A `$map` costs three levels of JSON for one of msgpack, an `$extension` inside it two more, and a batch of
// requests around it another two.
constexpr std::size_t json_nesting = 3 * limits::nesting + 4;

std::string to_base64(std::string_view bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                    sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

std::optional<std::string> from_base64(Value value) {
  const auto text = value.text();
  if (!text) return std::nullopt;
  std::string bytes(text->size(), '\0');
  std::size_t size = 0;
  if (sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text->data(), text->size(),
                        "\r\n", &size, nullptr, sodium_base64_VARIANT_ORIGINAL) != 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

std::optional<std::string_view> repeated_key(Value map) {
  std::vector<std::string_view> keys;
  keys.reserve(map.entries().size());
  for (const Entry& entry : map.entries()) keys.push_back(*entry.key.text());
  std::ranges::sort(keys);
  const auto repeat = std::ranges::adjacent_find(keys);
  return repeat == keys.end() ? std::nullopt : std::optional{*repeat};
}

std::optional<Tag> tag_of(Value map) {
  return map.entries().size() == 1 ? tags.find(*(*map.entries().begin()).key.text()) : std::nullopt;
}

bool fits_an_object(Value map) {
  for (const Entry& entry : map.entries()) {
    if (entry.key.type() != Type::text) return false;
  }
  return !tag_of(map) && !repeated_key(map);
}

class Printer {
 public:
  std::string text;
  bool too_deep = false;

  void print(Value value) {
    switch (value.type()) {
      case Type::nil: text += "null"; break;
      case Type::boolean: text += *value.boolean() ? "true" : "false"; break;
      case Type::integer:
        text += value.integer() ? std::to_string(*value.integer()) : std::to_string(*value.natural());
        break;
      case Type::floating: print_float(*value.number()); break;
      case Type::text: print_text(*value.text()); break;
      case Type::binary: text += fmt::format(R"({{"$binary":"{}"}})", to_base64(*value.binary())); break;
      case Type::extension:
        text += fmt::format(R"({{"$extension":[{},"{}"]}})", static_cast<std::int8_t>(value.extension()->front()),
                            to_base64(value.extension()->substr(1)));
        break;
      case Type::list: print_each("[", value.elements(), "]", [&](Value element) { print(element); }); break;
      case Type::map: print_map(value); break;
    }
  }

 private:
  // Most text needs no escapes, and is spared the making of nlohmann's serializer.
  void print_text(std::string_view content) {
    const auto plain = [](char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; };
    if (std::ranges::all_of(content, plain)) {
      ((text += '"') += content) += '"';
    } else {
      text += Json(content).dump(-1, ' ', false, Json::error_handler_t::replace);
    }
  }

  void print_float(double number) {
    if (std::isfinite(number)) {
      text += Json(number).dump();
    } else {
      text += fmt::format(R"({{"$float":"{}"}})", std::isnan(number) ? std::abs(number) : number);
    }
  }

  void print_map(Value map) {
    const bool object = fits_an_object(map);
    print_each(object ? "{" : R"({"$map":[)", map.entries(), object ? "}" : "]}", [&](const Entry& entry) {
      if (!object) text += '[';
      print(entry.key);
      text += object ? ':' : ',';
      print(entry.value);
      if (!object) text += ']';
    });
  }

  template <typename Element, typename Print>
  void print_each(std::string_view opening, Children<Element> children, std::string_view closing, Print print_one) {
    too_deep = too_deep || depth_ == json_nesting;
    if (too_deep) return;
    ++depth_;
    text += opening;
    for (bool first = true; const Element& child : children) {
      if (!std::exchange(first, false)) text += ',';
      print_one(child);
    }
    text += closing;
    --depth_;
  }

  std::size_t depth_ = 0;
};

std::optional<Entry> pair_in(Value list) {
  if (list.elements().size() != 2) return std::nullopt;
  auto element = list.elements().begin();
  const Value first = *element;
  return Entry{first, *++element};
}

// False if `content` is not what the tag calls for.
bool write_tagged(Writer out, Tag tag, Value content) {
  if (tag == Tag::binary) {
    const auto bytes = from_base64(content);
    if (bytes) out.binary(*bytes);
    return bytes.has_value();
  }
  if (tag == Tag::extension) {
    const Entry pair = pair_in(content).value_or(Entry{});
    const auto type = pair.key.integer();
    const auto bytes = from_base64(pair.value);
    if (!type || !std::in_range<std::int8_t>(*type) || !bytes) return false;
    out.extension(static_cast<char>(*type) + *bytes);
    return true;
  }
  if (tag == Tag::floating) {
    const std::string word{content.text().value_or("")};
    if (word != "nan" && word != "inf" && word != "-inf") return false;
    out.write(std::stod(word));
    return true;
  }
  out.map(content.elements().size());
  for (const Value element : content.elements()) {
    const auto pair = pair_in(element);
    if (!pair) return false;
    out.write(pair->key);
    out.write(pair->value);
  }
  return content.type() == Type::list;
}

// Takes nlohmann's events, so that no tree is built and the order of keys is kept.
class Packer {
 public:
  Packer(std::string_view what, std::size_t most_bytes) : what_{what}, most_bytes_{most_bytes} {}

  Result<std::string> finish() {
    if (error_) return std::unexpected{*error_};
    return std::move(open_.front().bytes);
  }

  bool null() { return add(Value{}); }
  bool boolean(bool truth) { return add(truth); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) { return add(number); }
  bool number_float(double number, const std::string& written) {
    if (written.find_first_not_of("-0123456789") != std::string::npos) return add(number);
    return stop(Code::bad_request, "holds an integer that does not fit 64 bits; write it as text");
  }
  bool string(std::string_view text) { return add(text); }
  bool key(std::string_view text) { return add(text); }
  static bool binary(const Json::binary_t& /*never in text*/) { return false; }

  bool start_array(std::size_t /*size*/) {
    open_.emplace_back();
    return open_.size() <= json_nesting + 1 ||
           stop(Code::too_large, fmt::format("is too deep; the limit of nesting is {}", limits::nesting));
  }
  bool start_object(std::size_t size) { return start_array(size); }

  bool end_array() { return add(Value::trusted(close(Type::list))); }
  bool end_object() {
    const std::string bytes = close(Type::map);
    const Value map = Value::trusted(bytes);
    if (const auto key = repeated_key(map)) return stop(Code::bad_request, "repeats the key " + quote(*key));
    const auto tag = tag_of(map);
    if (!tag) return add(map);
    std::string meant;
    if (write_tagged(Writer{meant}, *tag, map[tags.of(*tag)])) return add(Value::trusted(meant));
    return stop(Code::bad_request, fmt::format("has a {} that is not {}", tags.of(*tag), tag_contents.of(*tag)));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const std::exception& problem) {
    const std::string_view message = problem.what();
    const std::string_view cause = message.substr(message.find("] ") + 2);  // After nlohmann's own error number.
    return stop(Code::bad_request, "is not JSON: " + printable(shortened(cause, limits::name_bytes)));
  }

 private:
  struct Container {
    std::string bytes;
    std::size_t values = 0;
  };

  template <typename T>
  bool add(T value) {
    Writer{open_.back().bytes}.write(value);
    ++open_.back().values;
    // Twice the limit, since base64 and pairs shrink when their tag closes.
    return open_.back().bytes.size() <= 2 * most_bytes_ ||
           stop(Code::too_large, fmt::format("is too large; the limit is {} MiB", most_bytes_ / limits::mib));
  }

  std::string close(Type type) {
    std::string bytes;
    type == Type::list ? Writer{bytes}.list(open_.back().values) : Writer{bytes}.map(open_.back().values / 2);
    bytes += open_.back().bytes;
    open_.pop_back();
    return bytes;
  }

  bool stop(Code code, std::string_view complaint) {
    error_ = Error{code, fmt::format("{} {}", what_, complaint)};
    return false;
  }

  std::string_view what_;
  std::size_t most_bytes_;
  std::vector<Container> open_{1};  // The first holds the result.
  std::optional<Error> error_;
};

Result<std::string> packed(std::string_view text, std::string_view what, std::size_t most_bytes) {
  if (text.size() > json_bytes) {
    return refuse(Code::too_large, "{} is too large; the limit is {} MiB of JSON", what, json_bytes / limits::mib);
  }
  // nlohmann would take a NUL for the end of the text.
  if (!is_utf8(text) || text.contains('\0')) {
    return refuse(Code::bad_request, "{} is not UTF-8 text", what);
  }
  Packer packer{what, most_bytes};
  Json::sax_parse(text, &packer, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return packer.finish();
}

}  // namespace

Result<std::string> to_json(Value value) {
  Printer printer;
  printer.print(value);
  if (printer.too_deep) return refuse(Code::too_large, "a value is too deep to write as JSON");
  return std::move(printer.text);
}

Result<std::string> from_json(std::string_view text, std::string_view what) {
  Result<std::string> bytes = packed(text, what, limits::payload_bytes);
  if (!bytes) return bytes;
  return check_payload(Value::trusted(*bytes), what).transform([&] { return std::move(*bytes); });
}

Result<std::string> requests_from_json(std::string_view text, std::string_view what) {
  return packed(text, what, 4 * limits::payload_bytes);
}

}  // namespace skald
